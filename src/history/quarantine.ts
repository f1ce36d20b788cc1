import { DQ_ERROR_LIST, DQ_ERRORS } from '../checks/dq-errors';
import { quoteNames } from '../model/columns';
import { type Column, TEXT } from '../model/data-type';
import { UNREAD } from '../model/dataset';
import { InputError, present } from '../model/errors';
import type { RunResult } from '../model/run';
import { readBucketFiles } from '../runs/bucket-files';
import { findResult, readResult } from '../runs/results';
import { readNote } from '../runs/run-folder';
import { outputsOf } from '../runs/run-result';
import type { RunState } from '../runs/run-state';
import { keyOf, shapeOf } from '../runs/staged-rows';
import { namesOf } from '../scd2/key';
import type { Engine } from '../sql/engine';
import { id, sql, type Sql } from '../sql/sql';
import { noRows } from '../sql/types';
import { recordAt, requireJobTable } from '../table/job-table';
import type { View } from './versioned';

export interface QuarantineQuery {
  /** A run's id. Default: the latest run that checked its export, dry runs apart. */
  run?: string;
  /** The run that committed this version. */
  version?: number;
  /** Only the rows that failed the check with this id. */
  check?: string;
  /** Gives the keys that the run's export mended, in place of the rows that it set aside. */
  released?: boolean;
}

export interface QuarantineSummary extends Pick<RunResult, 'runId' | 'status' | 'version' | 'asOf' | 'released'> {
  quarantined: number;
  /** A row can be among those of several checks. */
  checks: { id: string; rows: number }[];
}

const NIGHTS: Column = { name: '_withheld_nights', type: { kind: 'integer', bits: 32 } };

/** What sets a row aside without being in the job's list of checks. */
const OWN_CHECKS = ['ragged-line', 'type-misfit', 'null-key', 'repeated-key'];

async function findRun(
  engine: Engine,
  table: string,
  query: QuarantineQuery,
): Promise<{ result: RunResult; state: RunState }> {
  if (query.run !== undefined && query.version !== undefined)
    throw new InputError('Give a run or a version, not both.');
  const runId =
    query.version === undefined
      ? query.run
      : (await recordAt(await requireJobTable(engine, table), query.version)).runId;
  const stored = await (runId === undefined
    ? findResult(
        table,
        (result) => 'files' in result && result.files.quarantine !== undefined && result.status !== 'planned',
      )
    : readResult(table, runId));
  if (!stored) {
    throw new InputError(
      runId === undefined
        ? 'No run has checked an export yet. Start one with "reconcile run".'
        : `There is no run ${runId}. "reconcile history --json" has the ids.`,
    );
  }
  const { result, state } = stored;
  if (!('files' in result) || !result.files.quarantine || !state) {
    throw new InputError(`Run ${result.runId} is ${result.status}, and set no rows aside.`);
  }
  return { result, state: await readNote<RunState>({ table, runId: result.runId }, state) };
}

/** The rows that failed each check, the most first. */
export function rowsByCheck(engine: Engine, quarantine: Sql): Promise<QuarantineSummary['checks']> {
  const ids = sql`list_distinct(list_transform(${id(DQ_ERRORS)}, lambda entry: entry."check-id"))`;
  return engine.all(
    sql`SELECT id, count(*)::DOUBLE AS "rows" FROM (SELECT unnest(${ids}) AS id FROM ${quarantine}) GROUP BY id ORDER BY 2 DESC, id`,
  );
}

export function quarantineColumns(state: RunState): Column[] {
  return [...shapeOf(state).exported, { name: DQ_ERRORS, type: DQ_ERROR_LIST }, NIGHTS, { name: UNREAD, type: TEXT }];
}

/** `table` is the location of a job's table, which need not have a version yet. */
export async function quarantineView(
  engine: Engine,
  table: string,
  query: QuarantineQuery,
): Promise<View<QuarantineSummary>> {
  const { result, state } = await findRun(engine, table, query);
  const outputs = outputsOf(state);
  const rows = present(await readBucketFiles(engine, table, outputs.quarantine), 'the quarantine');
  const { runId, status, version, asOf, released } = result;
  const summary = {
    runId,
    status,
    version,
    asOf,
    quarantined: result.rows.quarantined,
    released,
    checks: await rowsByCheck(engine, rows),
  };
  const key = keyOf(state).columns.map(({ name, type }) => ({ name, type }));
  if (query.released) {
    const columns = [...key, NIGHTS];
    const keys = (await readBucketFiles(engine, table, outputs.released)) ?? noRows(columns);
    return { summary, table: { columns, rows: keys }, orderBy: sql`${namesOf(key)}` };
  }
  const known = [...result.checks.map((check) => check.id), ...OWN_CHECKS];
  if (query.check !== undefined && !known.includes(query.check)) {
    throw new InputError(`Run ${runId} had no check "${query.check}". Use one of ${quoteNames(known)}.`);
  }
  const failed = sql`(FROM ${rows} WHERE ${query.check ?? null} IN list_transform(${id(DQ_ERRORS)}, lambda entry: entry."check-id"))`;
  const columns = quarantineColumns(state);
  return {
    summary,
    table: { columns, rows: query.check === undefined ? rows : failed },
    orderBy: sql`${namesOf([...key, ...columns])}`,
  };
}
