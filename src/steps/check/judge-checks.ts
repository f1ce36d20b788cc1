import { DQ_ERRORS, dqError, NO_ERRORS } from '../../checks/dq-errors';
import type { CheckResult } from '../../model/check-result';
import { present } from '../../model/errors';
import type { Checked, JoinInput } from '../../model/steps';
import { formatCount, plural } from '../../model/text';
import { readBucketFiles, writeBucketFile } from '../../staging/bucket-files';
import { respellTarget } from './respell-target';
import { bindRunChecks } from './run-checks';
import { readNotes, STAGING } from '../../staging/run-folder';
import { type CheckedBucket, rowCounts, type RunState } from '../../staging/run-state';
import { readChecked } from '../../staging/staged-rows';
import type { Engine } from '../../sql/engine';
import { id, sql, unionAll } from '../../sql/sql';
import { ALL_KEYS } from '../../table/bucket';
import type { CheckManifest } from './check';
import { folderOf, loadState, saveState, type StepContext } from '../context';

/** Joins the buckets' findings into one verdict for each check, and rejects the export if one of them says so. */
export async function judgeChecks(context: StepContext, { run, manifests }: JoinInput): Promise<Checked> {
  const { engine, loaded } = context;
  const state = await loadState(context, run);
  const found = await readNotes<CheckManifest>(folderOf(state), manifests);
  const checks = await bindRunChecks(engine, state, loaded.extensions.checks);
  const { results, baseline } = await checks.judge(found.map(({ measures }) => measures));
  state.warnings.push(...checks.warnings);
  const rejecting = results.filter(({ rejects }) => rejects);

  const buckets: CheckedBucket[] = [];
  for (const { checked } of found) {
    buckets.push(rejecting.length > 0 ? await failEveryRow(engine, state, checked, rejecting) : checked);
  }
  const scopes = await readBucketFiles(
    engine,
    state.job.table,
    found.flatMap(({ scope }) => scope ?? []),
  );
  const scope =
    scopes &&
    (await writeBucketFile(
      engine,
      folderOf(state),
      `${STAGING}/scope`,
      ALL_KEYS,
      sql`(SELECT DISTINCT * FROM ${scopes})`,
    ));

  const reasons = [...(state.staleReason ? [state.staleReason] : []), ...rejecting.map(reasonOf)];
  state.checked = { buckets, results, baseline, scope: scope?.file };
  const rows = rowCounts(state);
  if (reasons.length > 0) return { run: await saveState(state), rows, outcome: { status: 'rejected', reasons } };
  // The last step before the changes that sees every bucket: a key in another spelling lies in another.
  return { run: await saveState(await respellTarget(engine, state)), rows };
}

/** Metrics and bounds may be cell values, so a reason has neither. The report shows them. */
function reasonOf({ id: name, check, notRun, failedRows, checkedRows = 0 }: CheckResult): string {
  const heading = `The critical check "${name}" (${check})`;
  if (notRun !== undefined) return `${heading} could not run.`;
  if (failedRows === undefined) return `${heading} failed.`;
  return `${heading} failed for ${formatCount(failedRows)} of ${plural(checkedRows, 'row')}, more than "max-failed" allows.`;
}

async function failEveryRow(
  engine: Engine,
  state: RunState,
  checked: CheckedBucket,
  rejecting: readonly CheckResult[],
): Promise<CheckedBucket> {
  const errors = rejecting.map((result) => dqError({ ...result, message: sql`${reasonOf(result)}` }));
  const { table } = await readChecked(engine, state, checked);
  const quarantined = present(await readBucketFiles(engine, state.job.table, [checked.quarantine]), 'the quarantine');
  const all = unionAll([sql`FROM ${quarantined}`, sql`SELECT *, ${NO_ERRORS} AS ${id(DQ_ERRORS)} FROM ${table.rows}`]);
  const rows = sql`(SELECT * REPLACE (list_concat(${id(DQ_ERRORS)}, [${errors}]) AS ${id(DQ_ERRORS)}) FROM ${all})`;
  const { file } = await writeBucketFile(engine, folderOf(state), 'quarantine/part', checked.quarantine.bucket, rows);
  const { loaded, duplicates } = checked.rows;
  return {
    ...checked,
    rows: { loaded, accepted: 0, quarantined: file.rows, duplicates },
    quarantine: file,
    released: undefined,
  };
}
