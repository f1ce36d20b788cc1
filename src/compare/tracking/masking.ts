import { masked } from '../../datasets/output/spelling';
import { hasName } from '../../model/columns';
import type { Job } from '../../model/job';
import type { Table } from '../../sql/engine';
import { id, or, sql, type Sql } from '../../sql/sql';

/** Whether a row's `_source` and `_target` are of a sensitive column. */
export function isSensitiveCell({ sensitive }: Job): Sql {
  return or(sensitive.map((name) => sql`lower(trim(_column)) IS NOT DISTINCT FROM lower(${name})`));
}

/** Differences or accepted ones, as they may be shown. */
export function maskedDifferences({ columns, rows }: Table, job: Job): Table {
  const values = columns.map(({ name }) => {
    const value = id(name);
    if (hasName(job.sensitive, name)) return sql`${masked(value)} AS ${value}`;
    if (name !== '_source' && name !== '_target') return value;
    return sql`CASE WHEN ${isSensitiveCell(job)} THEN ${masked(value)} ELSE ${value} END AS ${value}`;
  });
  return { columns, rows: sql`(SELECT ${values} FROM ${rows})` };
}
