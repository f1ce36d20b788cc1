import { convert } from '../../datasets/convert';
import { findColumn, quoteNames, sameName } from '../../model/columns';
import { type Column, type ColumnSpelling, widerType, withSpellings } from '../../model/data-type';
import { InputError, present } from '../../model/errors';
import { sequenceColumn } from '../../model/job';
import type { BucketInput, Manifest } from '../../model/steps';
import { readBucketFiles, writeBucketFile } from '../../staging/bucket-files';
import { spellingsOf } from '../../staging/merge-parts';
import { STAGING } from '../../staging/run-folder';
import type { BucketChanges, CheckedBucket, ComputedBucket, RunState } from '../../staging/run-state';
import {
  bucketOf,
  isDeleteMarker,
  keyOf,
  readChecked,
  readStored,
  readTarget,
  shapeOf,
} from '../../staging/staged-rows';
import {
  bindChangeRules,
  type ColumnRule,
  matchingText,
  overwrittenColumns,
  targetName,
} from '../../scd2/change-rules';
import { changeSet, countChanges, keysMatch, OVERWRITTEN } from '../../scd2/change-set';
import { isOlder } from '../../scd2/keep-latest';
import { namesOf, oneRowPerKey, withoutKeysIn } from '../../table/key';
import { retyped } from '../../scd2/retype';
import type { Table } from '../../sql/engine';
import { and, id, sql, type Sql } from '../../sql/sql';
import { folderOf, loadState, saveManifest, type StepContext } from '../context';

/** What one bucket of the export says about a table. */
interface Incoming {
  /** A row for each key that is accepted or marked as deleted. */
  exported: Table;
  quarantined?: Sql;
  /** The values of the job's `scope` in the whole export. */
  scope?: Sql;
  /** For a target, whose values the export's text is read to meet. The job's own table keeps text as it is. */
  spellings?: ColumnSpelling[];
}

/** Works out one bucket's inserts, updates and deletes, for the job's own table and for its target. */
export async function computeChanges(context: StepContext, { run, bucket: index }: BucketInput): Promise<Manifest> {
  const { engine } = context;
  const state = await loadState(context, run);
  const bucket = bucketOf(state, index);
  const checked = present(state.checked?.buckets[index], 'a checked bucket');
  const { job } = state;
  const { table: exported, quarantined } = await readChecked(engine, state, checked);
  const scope = await readBucketFiles(engine, job.table, state.checked?.scope ? [state.checked.scope] : []);
  const incoming: Incoming = { exported, quarantined, scope };

  const stored = await readStored(engine, state, bucket);
  const own = { ...stored, rows: sql`(SELECT ${namesOf(stored.columns)} FROM ${stored.rows})` };
  const recording = { ...state, job: { ...job, overwrite: overwrittenColumns(job) } };
  const stem = state.target ? `${STAGING}/recorded` : 'changes/part';
  const computed: ComputedBucket = { own: await changesAgainst(context, recording, checked, incoming, own, stem) };
  if (state.target) {
    const target = await readTarget(engine, state, bucket);
    const unique = await oneRowPerKey(engine, target, keyOf(state, target.columns), 'The target');
    const { newer, outdated } = await withoutOutdated(context, state, incoming, unique);
    const [ours, theirs] = [spellingsOf(state.source.parts), spellingsOf(state.target.parts)];
    const inSourceNames = unique.columns.flatMap(({ name }) => {
      const found = findColumn(theirs, targetName(job.compare, name));
      return found ? [{ ...found, name }] : [];
    });
    const spelled = { ...unique, columns: withSpellings(unique.columns, inSourceNames) };
    computed.target = {
      ...(await changesAgainst(context, state, checked, { ...newer, spellings: ours }, spelled, 'changes/part')),
      outdated,
    };
  }
  return saveManifest(state, computed, (computed.target ?? computed.own).counts);
}

/** A target may be ahead of the job's own table, which still records the rows that must not replace the target's. */
async function withoutOutdated(
  { engine }: StepContext,
  state: RunState,
  incoming: Incoming,
  target: Table,
): Promise<{ newer: Incoming; outdated: number }> {
  const { exported } = incoming;
  const name = sequenceColumn(state.job);
  const [ours, theirs] = [exported, target].map(({ columns }) => name && findColumn(columns, name));
  if (!ours || !theirs) return { newer: incoming, outdated: 0 };
  const key = keyOf(state);
  const rules = await bindChangeRules(engine, target.columns, key.columns, state.job);
  const type = widerType(ours.type, theirs.type) ?? (theirs.type.kind === 'text' ? ours.type : theirs.type);
  const valueIn = (alias: string, column: Column): Sql => convert(id(alias, column.name), column.type, type).value;
  const keys = await engine.materialize(
    sql`SELECT ${namesOf(key.columns, 'later')} FROM ${exported.rows} later JOIN ${target.rows} earlier
        ON ${keysMatch(rules)} WHERE ${isOlder(valueIn('later', ours), valueIn('earlier', theirs), type)}`,
  );
  const rows = withoutKeysIn(exported.rows, keys, key);
  return { newer: { ...incoming, exported: { ...exported, rows } }, outdated: await engine.count(keys) };
}

async function changesAgainst(
  { engine, loaded }: StepContext,
  state: RunState,
  checked: CheckedBucket,
  { exported, quarantined, scope, spellings = [] }: Incoming,
  target: Table,
  stem: string,
): Promise<BucketChanges> {
  const { columns } = shapeOf(state);
  const settings = { ...state.job, comparators: loaded.extensions.comparators };
  const rules = await bindChangeRules(engine, target.columns, withSpellings(columns, spellings), settings);
  const before = retyped(
    target,
    rules.map((rule) => rule.before),
  );
  // A quarantined row is never a delete: its stored row takes no part in the comparison.
  const [compared, withheld] = [sql`ANTI`, sql`SEMI`].map(
    (kind) =>
      quarantined &&
      sql`(SELECT earlier.* FROM ${before} earlier ${kind} JOIN ${quarantined} later ON ${keysMatch(rules)})`,
  );
  const changes = changeSet(compared ?? before, retyped(exported, columns), rules, {
    absent: deletedIfAbsent(state, rules, scope),
    marked: isDeleteMarker(state, 'later'),
  });

  const write = (name: string, rows: Sql): ReturnType<typeof writeBucketFile> =>
    writeBucketFile(engine, folderOf(state), name, checked.quarantine.bucket, rows);
  const all = state.job.overwrite.length > 0 ? await engine.materialize(sql`FROM ${changes.rows}`) : undefined;
  const written = await write(stem, all ? sql`(FROM ${all} WHERE _etl_flag <> ${OVERWRITTEN})` : changes.rows);
  const overwritten =
    all && (await write(`${STAGING}/overwritten`, sql`(FROM ${all} WHERE _etl_flag = ${OVERWRITTEN})`));
  const { byColumn, inserted, updated, deleted } = await countChanges(engine, written.rows);
  return {
    counts: {
      ...{ inserted, updated, deleted, unchanged: checked.rows.accepted - inserted - updated },
      withheld: withheld ? await engine.count(withheld) : 0,
      overwritten: overwritten?.file.rows ?? 0,
    },
    targetRows: await engine.count(before),
    byColumn,
    changes: written.file,
    overwritten: overwritten?.file,
  };
}

/** Which of the target's rows, known as `earlier`, this export speaks for. */
function deletedIfAbsent(state: RunState, rules: readonly ColumnRule[], values: Sql | undefined): Sql | undefined {
  const { job } = state;
  if (job.extract === 'partial') return undefined;
  if (!values) return sql`true`;
  const lacking = job.scope.filter((name) => shapeOf(state).target?.every((column) => !sameName(column.name, name)));
  if (lacking.length > 0) {
    throw new InputError(
      `scope names ${quoteNames(lacking)}, which the target lacks. Pair it with "map" under "compare".`,
    );
  }
  const same = rules
    .filter(({ after }) => job.scope.some((name) => sameName(name, after.name)))
    .map(({ before, after, role }) => {
      const lenience = { ...job.compare, ignoreCase: job.compare.ignoreCase && role !== 'key' };
      const stored = matchingText(id('earlier', before.name), before.type, lenience);
      return sql`${stored} IS NOT DISTINCT FROM ${matchingText(id('held', after.name), after.type, lenience)}`;
    });
  return sql`EXISTS (FROM ${values} held WHERE ${and(same)})`;
}
