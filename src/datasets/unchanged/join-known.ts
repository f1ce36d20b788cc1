// The one join that finds unchanged rows, without parsing any value. A nightly run joins an export with the
// fingerprints (hashes of the text) of its stored rows, and a comparison joins one file with the lines of the other.
import type { Column } from '../../model/data-type';
import type { Engine } from '../../sql/engine';
import { withJoinsAsWritten } from '../../sql/optimizers';
import { spool } from '../../sql/spool';
import { and, id, sql, type Sql } from '../../sql/sql';

/** Conditions on a joined row, whose sides are called `exported` and `known`. */
interface Outcomes {
  /** The exported row matches no known one. */
  isNew: Sql;
  /** The known row matches no exported one. */
  isUnmatched: Sql;
}

interface KnownJoin {
  /** The rows to look up. They are streamed, so there may be any number. */
  exported: Sql;
  /** The rows among which they are looked up. These are held in memory. */
  known: Sql;
  /** The columns that identify a row's text on both sides. A null matches nothing. */
  identity: readonly [string, ...string[]];
  /**
   * The select list of the result. Most rows match, so a column that is null for those takes almost no time to write.
   */
  keep(outcomes: Outcomes): Sql[];
  /** Those of the kept columns that have another type than text. */
  typed?: readonly Column[];
  /** Ends the join early, for the case that repeated rows multiply. */
  limit?: number;
}

/** The kept columns of the joined rows: all of them, and those of each outcome. */
export type JoinedRows = Record<'all' | 'new' | 'unmatched' | 'matched', Sql>;

export async function joinKnown(
  engine: Engine,
  { exported, known, identity, keep, typed, limit }: KnownJoin,
): Promise<JoinedRows> {
  const isUnmatched = sql`exported.is_exported IS NULL`;
  const isNew = sql`exported.is_exported AND ${id('known', identity[0])} IS NULL`;
  const query = sql`SELECT CASE WHEN ${isUnmatched} THEN false WHEN ${isNew} THEN true END AS is_new,
      ${keep({ isNew, isUnmatched })}
    FROM (SELECT *, true AS is_exported FROM ${exported}) exported FULL JOIN ${known} known ON ${sameText(identity)}
    ${limit === undefined ? sql`` : sql`LIMIT ${limit}`}`;
  const all = await withJoinsAsWritten(engine, () => spool(engine, query, typed));
  return {
    all,
    new: sql`(FROM ${all} WHERE is_new)`,
    unmatched: sql`(FROM ${all} WHERE NOT is_new)`,
    matched: sql`(FROM ${all} WHERE is_new IS NULL)`,
  };
}

function sameText(identity: readonly string[]): Sql {
  return and(identity.map((name) => sql`${id('exported', name)} = ${id('known', name)}`));
}
