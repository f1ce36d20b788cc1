import { id, sql, type Sql } from '../sql/sql';

/**
 * Computes a value once for an expression that uses it many times. `body` must use nothing of the row but its
 * argument, since the name that it is given hides a column of that name.
 */
export function using(value: Sql, body: (value: Sql) => Sql, name = 'value'): Sql {
  return sql`list_transform([${value}], lambda ${id(name)}: ${body(id(name))})[1]`;
}
