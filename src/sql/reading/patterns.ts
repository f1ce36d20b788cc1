import { sql, type Sql } from '../sql';

export function matches(text: Sql, pattern: string): Sql {
  return sql`regexp_full_match(${text}, ${pattern})`;
}

/** A plain cast, and a test that shows it to be right. Together they cost half as much as a pattern and a cast. */
export interface Shortcut {
  guess: Sql;
  holds: (guess: Sql) => Sql;
}
