import { quoteNames, sameName } from '../model/columns';
import { InputError, present } from '../model/errors';
import type { BucketInput, Manifest } from '../model/steps';
import { readBucketFiles, writeBucketFile } from '../runs/bucket-files';
import { STAGING } from '../runs/run-folder';
import type { BucketChanges, CheckedBucket, ComputedBucket, RunState } from '../runs/run-state';
import { bucketOf, isDeleteMarker, keyOf, readChecked, readStored, readTarget, shapeOf } from '../runs/staged-rows';
import { bindChangeRules, type ColumnRule, matchingText } from '../scd2/change-rules';
import { changeSet, countChanges, keysMatch, OVERWRITTEN } from '../scd2/change-set';
import { namesOf, oneRowPerKey } from '../scd2/key';
import { retyped } from '../scd2/retype';
import type { Engine, Table } from '../sql/engine';
import { and, id, sql, type Sql } from '../sql/sql';
import { folderOf, loadState, saveManifest, type StepContext } from './context';

/** Works out one bucket's inserts, updates and deletes, for the job's own table and for its target. */
export async function computeChanges(context: StepContext, { run, bucket: index }: BucketInput): Promise<Manifest> {
  const { engine } = context;
  const state = await loadState(context, run);
  const bucket = bucketOf(state, index);
  const checked = present(state.checked?.buckets[index], 'a checked bucket');
  const against = (before: Table, stem: string): Promise<BucketChanges> =>
    changesAgainst(context, state, checked, before, stem);

  const stored = await readStored(engine, state, bucket);
  const own = { ...stored, rows: sql`(SELECT ${namesOf(stored.columns)} FROM ${stored.rows})` };
  const computed: ComputedBucket = { own: await against(own, state.target ? `${STAGING}/recorded` : 'changes/part') };
  if (state.target) {
    const target = await readTarget(engine, state, bucket);
    const unique = await oneRowPerKey(engine, target, keyOf(state, target.columns), 'The target');
    computed.target = await against(unique, 'changes/part');
  }
  return saveManifest(state, computed, (computed.target ?? computed.own).counts);
}

async function changesAgainst(
  { engine, loaded }: StepContext,
  state: RunState,
  checked: CheckedBucket,
  target: Table,
  stem: string,
): Promise<BucketChanges> {
  const { columns } = shapeOf(state);
  const settings = { ...state.job, comparators: loaded.extensions.comparators };
  const rules = await bindChangeRules(engine, target.columns, columns, settings);
  const { table: exported, quarantined } = await readChecked(engine, state, checked);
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
    absent: await deletedIfAbsent(engine, state, rules),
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
async function deletedIfAbsent(
  engine: Engine,
  state: RunState,
  rules: readonly ColumnRule[],
): Promise<Sql | undefined> {
  const { job, checked } = state;
  if (job.extract === 'partial') return undefined;
  const values = await readBucketFiles(engine, job.table, checked?.scope ? [checked.scope] : []);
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
