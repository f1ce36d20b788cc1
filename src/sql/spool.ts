import { type Column, type DataType, isNested } from '../model/data-type';
import type { Engine } from './engine';
import { readParquet, stagingOptions } from './parquet';
import { sql, type Sql } from './sql';

/** DuckDB writes 128-bit integers as floats and intervals in milliseconds, and either may lie within a nested type. */
function survivesParquet(type: DataType): boolean {
  return !isNested(type) && type.kind !== 'interval' && !(type.kind === 'integer' && type.bits === 128);
}

/**
 * Computes a query that may have very many rows. They go to a scratch file, which is as fast as a table and leaves
 * the memory to joins, unless Parquet would change one of `columns`.
 */
export async function spool(
  engine: Engine,
  query: Sql,
  columns: readonly Column[] = [],
  path = engine.scratchPath('.parquet'),
): Promise<Sql> {
  if (!columns.every(({ type }) => survivesParquet(type))) return engine.materialize(query);
  await engine.run(sql`COPY (${query}) TO ${path} (${stagingOptions(engine, columns.length)})`);
  return readParquet([path]);
}
