import { id, sql, type Sql } from './sql';

/**
 * Computes a value once for an expression that uses it many times, which DuckDB does not do inside a CASE. `body` must
 * use no column that has this name, since the name hides it.
 */
export function withValue(name: string, value: Sql, body: (value: Sql) => Sql): Sql {
  return sql`list_transform([${value}], lambda ${id(name)}: ${body(id(name))})[1]`;
}
