import { sql, type Sql } from '../sql/sql';

/** Unicode's white space. */
const SPACES =
  '\t\n\v\f\r \u0085\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000';

export function trimmed(text: Sql): Sql {
  return sql`trim(${text}, ${SPACES})`;
}

/** Upper case, in which `straße` is `STRASSE`. */
export function folded(text: Sql): Sql {
  return sql`replace(upper(${text}), 'ẞ', 'SS')`;
}
