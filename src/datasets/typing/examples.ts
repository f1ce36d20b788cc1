import { id, sql, type Sql } from '../../sql/sql';
import type { DateFormat } from '../../sql/reading/date-format';
import { NOT_FINITE, survivesAsFloat } from '../../sql/reading/numbers';
import { matches } from '../../sql/reading/patterns';
import { TIME_PATTERNS } from '../../sql/reading/times';
import { isWellKnown } from './odd-values';

const V = id('v');
const SHORT_NUMBER = '-?(?:0|[1-9]\\d{0,17})(?:\\.\\d{1,60})?';
/** Whatever a survey can read begins in one of these ways. */
const PROMISING = ` *(?:[-−.,(+\\d].*|[A-Za-z]{3,9}\\.? \\d\\d?,? \\d.*)|(?i:true|false)|${NOT_FINITE}`;

/** Equal for short numbers that have the same sign and the same counts of digits, and fit a float alike. Positive. */
function numberFamily(): Sql {
  const traits = [
    sql`strlen(${V})`,
    sql`strpos(${V}, '.')`,
    sql`CASE WHEN ends_with(${V}, '0') THEN strlen(rtrim(${V}, '0')) + 1 ELSE 0 END`,
    sql`CASE WHEN starts_with(${V}, '-0') THEN 3 WHEN starts_with(${V}, '-') THEN 2 ELSE starts_with(${V}, '0')::INTEGER END`,
    sql`CASE WHEN strlen(${V}) > 15 THEN (${survivesAsFloat(V)})::INTEGER ELSE 1 END`,
  ];
  return traits.reduce((packed, trait) => sql`(${packed}) * 100 + ${trait}`);
}

/**
 * Two examples, `v` and `another`, and the count `n`, for each set of a column's values that are sure to have the same shape. Finding
 * a shape takes dozens of patterns, and this takes one or two. `values` has the columns `place` and `v`.
 */
export function examplesOf(values: Sql, spelling: DateFormat['spelling']): Sql {
  const realDay = sql`try_cast(${V}[1:10] AS DATE) IS NOT NULL`;
  const family = sql`CASE ${spelling ? sql`WHEN ${matches(V, spelling.pattern)} THEN NULL` : sql``}
    WHEN ${matches(V, SHORT_NUMBER)} THEN ${numberFamily()}
    WHEN ${matches(V, TIME_PATTERNS.isoLocal)} THEN CASE WHEN NOT ${realDay} THEN NULL WHEN strlen(${V}) > 10 THEN -1 ELSE -2 END
    WHEN ${matches(V, TIME_PATTERNS.isoZoned)} THEN CASE WHEN ${realDay} THEN -3 END
    WHEN ${isWellKnown(V)} THEN -10 - (hash(${V}) >> 2)::BIGINT
    WHEN NOT ${matches(V, PROMISING)} THEN CASE WHEN ${matches(V, '\\D*')} THEN 0 ELSE -4 END END`;
  // Minutes and seconds never decide a shape, but a stated format may put anything after a colon.
  const likeness = spelling ? V : sql`regexp_replace(${V}, ':[0-5]\\d', ':00', 'g')`;
  return sql`
    SELECT place, family, min(${V}) AS v, max(${V}) AS another, count(*) AS n
    FROM (SELECT *, ${family} AS family FROM ${values} WHERE ${V} IS NOT NULL)
    GROUP BY place, family, CASE WHEN family IS NULL THEN ${likeness} END`;
}
