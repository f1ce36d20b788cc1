import type { ClusterSummary } from '../../model/clusters';
import { present } from '../../model/errors';
import type { Judged, JoinInput } from '../../model/steps';
import { jsonRows } from '../../datasets/json-rows';
import { plural } from '../../model/text';
import { readBucketFiles } from '../../staging/bucket-files';
import { originOfVersion } from '../../staging/origin';
import { readNotes } from '../../staging/run-folder';
import { outputsOf } from '../../staging/run-result';
import {
  type BucketChanges,
  changeCounts,
  changeFiles,
  type ComputedBucket,
  recordedChanges,
  reportedChanges,
  rowCounts,
  type RunState,
} from '../../staging/run-state';
import { keyOf, readStored, sensitiveOf, shapeOf } from '../../staging/staged-rows';
import { compareClusters, revealingColumns } from '../../scd2/clusters';
import { type ExportFacts, type TargetFacts, trippedGuards } from '../../scd2/guards';
import { namesOf, withoutKeysIn } from '../../table/key';
import type { Engine } from '../../sql/engine';
import { sql, unionAll } from '../../sql/sql';
import { ALL_KEYS } from '../../table/bucket';
import { folderOf, loadState, saveState, type StepContext } from '../context';

const LISTED_CLUSTERS = 50;

/** Joins the buckets' changes, and says whether a person must approve them. */
export async function judgeGuards(context: StepContext, { run, manifests }: JoinInput): Promise<Judged> {
  const state = await loadState(context, run);
  state.computed = { buckets: await readNotes<ComputedBucket>(folderOf(state), manifests) };
  state.computed.clusters = await summarizeClusters(context.engine, state);

  state.warnings.push(...outdatedRows(state), ...(await respelledKeys(context.engine, state)));
  const { missing, added } = shapeOf(state);
  const unreadableKeys = [
    ...(state.checked?.buckets ?? []).map((bucket) => bucket.unreadableKeys),
    ...state.source.parts.map((part) => part?.hiddenRows ?? 0),
  ].reduce((sum, count) => sum + count, 0);
  const pathDates = await pathDatesOf(state);
  const facts = { ...rowCounts(state), unreadableKeys, missingColumns: missing, addedColumns: added, pathDates };
  const targets = [
    ...(state.target ? [factsOf('the target', reportedChanges(state))] : []),
    factsOf("the job's table", recordedChanges(state)),
  ];
  const tripped = [...trippedGuards(state.job.guards, facts, targets), ...(state.lateReason ? [state.lateReason] : [])];
  const { approve } = state.request;
  if (approve) state.warnings.push(...tripped);
  return {
    run: await saveState(state),
    changes: changeCounts(reportedChanges(state)),
    holdReasons: approve ? [] : tripped,
    appliesToTarget: state.job.apply,
  };
}

function factsOf(name: string, buckets: readonly BucketChanges[]): TargetFacts {
  const rows = buckets.reduce((sum, { targetRows }) => sum + targetRows, 0);
  return { name, rows, deleted: changeCounts(buckets).deleted };
}

/** A person who starts a run has chosen its export, and a trigger has not. */
async function pathDatesOf({ job, request, origin, base }: RunState): Promise<ExportFacts['pathDates']> {
  if (!request.triggered || !origin?.date || !base) return undefined;
  const latest = (await originOfVersion(job, base.record)).date;
  return latest === undefined ? undefined : { own: origin.date, latest };
}

/** Redelivered rows are harmless. A counter that was reset looks the same, and would lose every change. */
function outdatedRows(state: RunState): string[] {
  const warn = (buckets: readonly { outdated?: number }[], whose: string, fate: string): string[] => {
    const count = buckets.reduce((sum, { outdated = 0 }) => sum + outdated, 0);
    const why = `whose "${state.job.keepLatest}" is null or before that of ${whose}`;
    return count > 0 ? [`keep-latest passed over ${plural(count, 'row')} ${why}. ${fate}`] : [];
  };
  return [
    ...warn(state.checked?.buckets ?? [], 'the stored row', 'Such rows count as duplicates.'),
    ...warn(reportedChanges(state), "the target's row", 'Such rows leave the target unchanged.'),
  ];
}

/** A text key is joined with the target's by its spelling, since equal keys must fall into one bucket. */
async function respelledKeys(engine: Engine, state: RunState): Promise<string[]> {
  const { inserted, deleted } = changeCounts(reportedChanges(state));
  const key = keyOf(state).columns;
  if (!state.target || inserted === 0 || deleted === 0 || !key.some(({ type }) => type.kind === 'text')) return [];
  const changes = present(await readBucketFiles(engine, state.job.table, outputsOf(state).changes), 'the changes');
  const loose = namesOf(key).map((name) => sql`ltrim(lower(${name}::VARCHAR), '0')`);
  const twins = await engine.count(
    sql`(SELECT 1 FROM ${changes} WHERE _etl_flag <> 'U' GROUP BY ${loose} HAVING count(DISTINCT _etl_flag) = 2)`,
  );
  if (twins === 0) return [];
  return [
    `${plural(twins, 'inserted key differs', 'inserted keys differ')} from a deleted one only in letter case or leading zeros. ` +
      'If they are the same, declare one type for the key on both sides, such as uuid or bigint.',
  ];
}

/** A cluster's records lie in any bucket, so this looks at all of them. */
async function summarizeClusters(engine: Engine, state: RunState): Promise<ClusterSummary | undefined> {
  const { cluster, table } = state.job;
  if (!cluster) return undefined;
  const key = keyOf(state);
  const before = await readStored(engine, state, ALL_KEYS);
  const changes = present(await readBucketFiles(engine, table, changeFiles(recordedChanges(state))), 'the changes');
  const parts = [withoutKeysIn(before.rows, changes, key), sql`(FROM ${changes} WHERE _etl_flag <> 'D')`];
  const after = { ...before, rows: unionAll(parts.map((rows) => sql`SELECT ${namesOf(before.columns)} FROM ${rows}`)) };
  const { counts, clusters } = await compareClusters(engine, { before, after }, key, cluster);
  const mask = revealingColumns(cluster, sensitiveOf(state));
  return {
    ...counts,
    changed: await jsonRows(engine, clusters, { limit: LISTED_CLUSTERS, orderBy: sql`cluster`, mask }),
  };
}
