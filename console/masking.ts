// What readers must not see.
import { masked } from '../src/datasets/output/spelling';
import { hasName } from '../src/model/columns';
import { type Column, TEXT } from '../src/model/data-type';
import { UNREAD } from '../src/model/dataset';
import type { Job } from '../src/model/job';
import type { Table } from '../src/sql/engine';
import { id, sql, type Sql } from '../src/sql/sql';
import { type PlannedRun, reached } from '../src/staging/run-state';
import { finalState } from '../src/staging/state-file';
import type { Request } from './frame';

/** The columns that a run masked. They may be more than its job named, as when one was renamed. */
export const maskedIn = (run: PlannedRun): string[] => reached(run, 'loaded')?.sensitive ?? run.job.sensitive;

/** The columns that this user must not see: those that are sensitive now, and those that were in these runs. */
export async function hiddenFrom(c: Request, job: Job, ...runIds: string[]): Promise<string[]> {
  if (c.get('user').mayDecide) return [];
  const runs = await Promise.all(runIds.map((runId) => finalState(job.table, runId, 'planned')));
  return [...job.sensitive, ...runs.flatMap((run) => (run ? maskedIn(run) : []))];
}

/** The rows without the values of these columns, wherever they stand. */
export function withoutValues({ columns, rows }: Table, hidden: readonly string[]): Table {
  function hide(column: Column, value: Sql): [Column, Sql] {
    const { name, type } = column;
    if (hasName(hidden, name) || name === UNREAD) return [{ name, type: TEXT }, masked(value)];
    if (name !== '_before' || type.kind !== 'struct') return [column, value];
    const fields = type.fields.map((field) => hide(field, sql`${value}.${id(field.name)}`));
    return [
      { name, type: { kind: 'struct', fields: fields.map(([field]) => field) } },
      sql`CASE WHEN ${value} IS NOT NULL THEN {${fields.map(([field, inner]) => sql`${field.name}: ${inner}`)}} END`,
    ];
  }
  if (hidden.length === 0) return { columns, rows };
  const shown = columns.map((column) => hide(column, id(column.name)));
  return {
    columns: shown.map(([column]) => column),
    rows: sql`(SELECT ${shown.map(([{ name }, value]) => sql`${value} AS ${id(name)}`)} FROM ${rows})`,
  };
}
