import type { Measures } from '../../checks/measure';
import { findColumn } from '../../model/columns';
import { UNREAD } from '../../model/dataset';
import type { BucketInput, Manifest } from '../../model/steps';
import { rowsIn, writeBucketFile } from '../../staging/bucket-files';
import { bindRunChecks, type KeyedRows, readKeyedRows, STANDS } from './run-checks';
import { STAGING } from '../../staging/run-folder';
import type { CheckedBucket, RunState } from '../../staging/run-state';
import { bucketOf, isDeleteMarker, keyOf, shapeOf, withheldRows } from '../../staging/staged-rows';
import { nowReleased, nowWithheld, previouslyWithheld } from './withheld-keys';
import { FATE, hasMisfit, KEY_UNREADABLE, KEYED, OUTDATED, type Suspects } from '../../scd2/judge-keys';
import { namesOf, sameKey } from '../../table/key';
import type { Engine } from '../../sql/engine';
import { id, sql, type Sql, unionAll } from '../../sql/sql';
import type { BucketFile } from '../../table/version-record';
import { folderOf, loadState, saveManifest, type StepContext } from '../context';

export interface CheckManifest {
  checked: CheckedBucket;
  measures: Measures;
  /** The values of the job's `scope` that this bucket holds. */
  scope?: BucketFile;
}

/** Judges one bucket's keys, runs the checks on it, and sets its bad rows aside. */
export async function check(context: StepContext, { run, bucket: index }: BucketInput): Promise<Manifest> {
  const { engine, loaded } = context;
  const state = await loadState(context, run);
  const bucket = bucketOf(state, index);
  const write = (stem: string, rows: Sql): ReturnType<typeof writeBucketFile> =>
    writeBucketFile(engine, folderOf(state), stem, bucket, rows);

  const keyed = await readKeyedRows(engine, state, bucket);
  const { suspects, rows: exported } = keyed;
  const checks = await bindRunChecks(engine, state, loaded.extensions.checks, keyed);
  const measures = await checks.measure(exported, { uniqueBy: suspects ? undefined : state.job.key });

  const previous = await previouslyWithheld(engine, state, bucket);
  const failing = checks.failing(measures.failedRows > 0 ? exported : sql`(FROM ${exported} LIMIT 0)`);
  const quarantine = await write('quarantine/part', quarantineOf(state, { failing, suspects, previous }));
  const quarantined = withheldRows(quarantine.rows);
  // A row that is older than the stored one mends nothing.
  const mentions = { quarantined, standing: sql`(FROM ${exported} WHERE ${STANDS})` };
  const withheld =
    (previous !== undefined || quarantine.file.rows > 0) &&
    (await write('withheld', nowWithheld(state, { ...mentions, previous })));
  const released = previous && (await write('released', nowReleased(state, { ...mentions, previous })));

  const checked: CheckedBucket = {
    ...(await countRows(engine, state, keyed, quarantine.file)),
    released: released?.file,
    suspects: suspects && {
      keys: (await write(`${STAGING}/suspects`, suspects.keys)).file,
      survivors: (await write(`${STAGING}/survivors`, sql`(FROM ${suspects.rows} WHERE ${FATE} = 'stands')`)).file,
    },
    quarantine: quarantine.file,
    withheldKeys: withheld && withheld.file.rows > 0 ? [withheld.file] : [],
  };
  const scope = state.job.scope.length > 0 ? await write(`${STAGING}/scope`, scopeValues(state, exported)) : undefined;
  return saveManifest(state, { checked, measures, scope: scope?.file } satisfies CheckManifest, checked.rows);
}

/** The export's columns, `_dq_errors`, `_withheld_nights` if the key can be used, and what could not be read. */
function quarantineOf(state: RunState, from: { failing: Sql; suspects?: Suspects; previous?: Sql }): Sql {
  const { failing, suspects, previous } = from;
  const { exported } = shapeOf(state);
  const kept = [...namesOf(exported), sql`_dq_errors`, id(UNREAD)];
  const rows = unionAll([
    sql`SELECT ${kept}, true AS ${KEYED} FROM ${failing}`,
    ...(suspects ? [sql`SELECT ${kept}, ${KEYED} FROM ${suspects.rows} WHERE ${FATE} = 'quarantined'`] : []),
  ]);
  const nights = previous ? sql`coalesce(earlier._withheld_nights, 0) + 1` : sql`1`;
  return sql`(
    SELECT ${namesOf(exported, 'bad')}, bad._dq_errors,
           (CASE WHEN bad.${KEYED} THEN ${nights} END)::INTEGER AS _withheld_nights, ${id('bad', UNREAD)}
    FROM ${rows} bad ${previous ? sql`LEFT JOIN ${previous} earlier ON ${sameKey(keyOf(state), 'bad', 'earlier')}` : sql``})`;
}

async function countRows(
  engine: Engine,
  state: RunState,
  { suspects, rows: exported }: KeyedRows,
  quarantine: BucketFile,
): Promise<Pick<CheckedBucket, 'rows' | 'unreadableKeys' | 'outdated'>> {
  const among = (where: Sql): Promise<number> | number =>
    suspects ? engine.count(sql`(FROM ${suspects.rows} WHERE ${where})`) : 0;
  const marker = isDeleteMarker(state);
  const staged = state.source.parts.flatMap((part) => part?.files ?? []);
  const loaded = rowsIn(staged.filter(({ bucket }) => bucket.index === quarantine.bucket.index));
  const duplicates = await among(sql`${FATE} = 'duplicate'`);
  const deleteMarkers = marker ? await engine.count(sql`(FROM ${exported} WHERE ${STANDS} AND ${marker})`) : 0;
  const accepted = loaded - quarantine.rows - duplicates - deleteMarkers;
  return {
    rows: {
      loaded,
      accepted,
      quarantined: quarantine.rows,
      duplicates,
      ...(state.job.deleteMarker && { deleteMarkers }),
    },
    unreadableKeys: await among(KEY_UNREADABLE),
    outdated: await among(OUTDATED),
  };
}

/** A value that did not fit its type reads as null, and must not put the stored nulls in scope. */
function scopeValues(state: RunState, exported: Sql): Sql {
  const columns = state.job.scope.flatMap((name) => findColumn(shapeOf(state).exported, name) ?? []);
  return sql`(SELECT DISTINCT ${namesOf(columns)} FROM ${exported} WHERE NOT ${hasMisfit(columns)})`;
}
