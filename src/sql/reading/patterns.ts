import { sql, type Sql } from '../sql';

export function matches(text: Sql, pattern: string): Sql {
  return sql`regexp_full_match(${text}, ${pattern})`;
}

/** A pattern that matches exactly this text, inside or outside a character class. */
export function literalPattern(text: string): string {
  return [...text].map((character) => `\\x{${character.codePointAt(0)?.toString(16)}}`).join('');
}

/**
 * A fast way to parse text: `guess` is a plain cast, and `holds` tests that its result is exact. Together they take
 * half the time of a regular expression and a cast.
 */
export interface Shortcut {
  guess: Sql;
  holds: (guess: Sql) => Sql;
}
