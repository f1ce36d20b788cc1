import { applyChanges } from '../../datasets/kinds/postgres-apply';
import { resolveDataset } from '../../jobs/resolve';
import { findColumn } from '../../model/columns';
import type { Column } from '../../model/data-type';
import { present } from '../../model/errors';
import type { RunRef } from '../../model/steps';
import { readBucketFiles } from '../../staging/bucket-files';
import { changeFiles, reportedChanges } from '../../staging/run-state';
import { keyOf, readTarget } from '../../staging/staged-rows';
import { bindChangeRules, roleOf, targetName } from '../../scd2/change-rules';
import { keysMatch } from '../../scd2/change-set';
import type { Table } from '../../sql/engine';
import { id, sql, type Sql } from '../../sql/sql';
import { loadState, type StepContext } from '../context';

/** Applies the change set to the job's target, in one transaction that a retry finds done. */
export async function applyToTarget(context: StepContext, { run }: { run: RunRef }): Promise<{ conflict: boolean }> {
  const { engine } = context;
  const state = await loadState(context, run);
  const { job, exportId } = state;
  const changes = present(await readBucketFiles(engine, job.table, changeFiles(reportedChanges(state))), 'the changes');
  const target = await readTarget(engine, state);
  const changed = (await engine.describe(changes)).filter(({ name }) => findColumn(target.columns, name));
  const key = keyOf(state, changed).columns;
  const rules = await bindChangeRules(engine, target.columns, key, job);

  const asInTarget = (columns: Column[], rows: Sql): Table => ({
    columns: columns.map(({ name, type }) => ({ name: targetName(job.compare, name), type })),
    rows: sql`(SELECT ${columns.map(({ name }) => sql`${id(name)} AS ${id(targetName(job.compare, name))}`)} FROM ${rows})`,
  });
  const affected = sql`(SELECT earlier.* FROM ${target.rows} earlier SEMI JOIN ${changes} later ON ${keysMatch(rules)})`;
  const result = await applyChanges(engine, resolveDataset(job, present(job.target, 'the target')), {
    job: job.name,
    exportId,
    changeSetId: `${run.runId}/${run.state}`,
    key: key.map(({ name }) => targetName(job.compare, name)),
    ignored: changed.flatMap(({ name }) => (roleOf(job, name) === 'ignored' ? [targetName(job.compare, name)] : [])),
    before: asInTarget(target.columns, affected),
    upserts: asInTarget(changed, sql`(FROM ${changes} WHERE _etl_flag <> 'D')`),
    deletes: asInTarget(key, sql`(FROM ${changes} WHERE _etl_flag = 'D')`),
  });
  return { conflict: result === 'conflict' };
}
