import { id, sql, type Sql } from '../../sql/sql';

export function matches(text: Sql, pattern: string): Sql {
  return sql`regexp_full_match(${text}, ${pattern})`;
}

/** Computes `value` once for several uses. DuckDB does not share subexpressions inside a CASE. */
export function withValue(name: string, value: Sql, body: (value: Sql) => Sql): Sql {
  return sql`list_transform([${value}], lambda ${id(name)}: ${body(id(name))})[1]`;
}

/** A plain cast, and a test that shows it to be right. Together they cost half as much as a pattern and a cast. */
export interface Shortcut {
  guess: Sql;
  holds: (guess: Sql) => Sql;
}
