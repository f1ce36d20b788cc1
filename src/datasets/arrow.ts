import type { Table as ArrowTable } from 'apache-arrow';
import type { Engine, Table } from '../sql/engine';
import type { Sql } from '../sql/sql';

/** The table's rows, in memory. `apache-arrow` is loaded on the first call. */
export async function toArrow(engine: Engine, table: Table, orderBy?: Sql): Promise<ArrowTable> {
  return (await import('./arrow/to-arrow.js')).arrowTableOf(engine, table, orderBy);
}
