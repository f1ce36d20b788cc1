import { TEXT } from '../model/data-type';
import { UNREAD } from '../model/dataset';
import { InputError, present } from '../model/errors';
import type { RowsRef } from '../model/steps';
import { readBucketFiles } from '../staging/bucket-files';
import { finalState } from '../staging/origin';
import { readQuarantine } from '../staging/quarantine';
import { readNote } from '../staging/run-folder';
import { outputsOf } from '../staging/run-result';
import type { RunState } from '../staging/run-state';
import { keyOf, readExport } from '../staging/staged-rows';
import { namesOf } from '../table/key';
import type { Engine, Table } from '../sql/engine';
import { sql, type Sql } from '../sql/sql';

/** A run that has ended keeps its quarantine and its changes, under its last state. */
async function stateOf({ rows, table, runId, state }: RowsRef): Promise<RunState> {
  const found = await readNote<RunState>({ table, runId }, state).catch(async (error: unknown) => {
    if (!(error instanceof InputError)) throw error;
    if (rows === 'staged') throw new InputError(`Run ${runId} has ended, and its staged rows are gone.`);
    return (await finalState(table, runId)) ?? Promise.reject(error);
  });
  return { ...found, job: { ...found.job, table } };
}

async function tableOf(engine: Engine, { rows, table }: RowsRef, state: RunState): Promise<Table> {
  if (rows === 'quarantined') return readQuarantine(engine, table, state);
  if (rows === 'staged') {
    const staged = await readExport(engine, state);
    return { ...staged, columns: [...staged.columns, { name: UNREAD, type: TEXT }] };
  }
  const changes = present(await readBucketFiles(engine, table, outputsOf(state).changes), 'the changes');
  return { columns: await engine.describe(changes), rows: changes };
}

/** The rows that a phase of a run refers to, and their order. */
export async function runRows(engine: Engine, ref: RowsRef): Promise<{ table: Table; orderBy: Sql }> {
  const state = await stateOf(ref);
  return { table: await tableOf(engine, ref, state), orderBy: sql`${namesOf(keyOf(state).columns)}` };
}
