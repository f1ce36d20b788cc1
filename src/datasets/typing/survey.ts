// A survey groups the values of a text column by the ways in which they can be read, such as "a number with a decimal
// comma" or "a date in either order". Each group is a shape. Types and formats are then chosen from the few shapes,
// without looking at rows.
import type { Engine } from '../../sql/engine';
import { plannedForWidth } from '../../sql/optimizers';
import { id, sql, type Sql } from '../../sql/sql';
import { stacked } from '../../sql/stack';
import { type Piece, RAGGED } from '../source';
import type { DateFormat, DateOrder } from '../../sql/reading/date-format';
import { examplesOf } from './examples';
import {
  canonical,
  NOT_FINITE,
  NUMBER_PATTERNS,
  survivesAsFloat,
  withSignInFront,
  withoutExponent,
} from '../../sql/reading/numbers';
import { matches } from '../../sql/reading/patterns';
import { readMoment, splitNanos, TIME_PATTERNS, withIsoDay } from '../../sql/reading/times';
import { type Oddity, oddityOf } from './odd-values';

/**
 * The digits that some numbers need when read with one decimal mark. `scale` counts all decimal places, and `needed`
 * leaves out trailing zeros.
 */
export interface DigitCounts {
  /** The digits before the decimal mark, without leading zeros. */
  whole: number;
  scale: number;
  needed: number;
  fitsBigint: boolean;
  fitsDouble: boolean;
}

/** The largest count of whole digits, decimal places or significant decimal places. */
export function maxDigits(digits: readonly DigitCounts[], part: 'whole' | 'scale' | 'needed'): number {
  return Math.max(0, ...digits.map((each) => each[part]));
}

/** Values of one column that can be read in the same ways. */
export interface ValueShape {
  /** How many values have this shape. In a sample it may be an estimate. */
  count: number;
  /** The word true or false, in any letter case. */
  boolean: boolean;
  /** NaN or an infinity, which only a float can hold. */
  notFinite: boolean;
  /** A number in machine format, such as -1234.5. */
  plain: boolean;
  /** Set if the values can be read with a decimal point. `comma` is the same for a decimal comma. */
  point: DigitCounts | null;
  comma: DigitCounts | null;
  /** It has a point or a comma, so that the two notations give different numbers. */
  marked: boolean;
  /** Looks like an IP address. 192.168.100.200 is read as a number only if the column has other numbers. */
  address: boolean;
  /** A date or time in ISO 8601, such as 2025-03-14. */
  iso: boolean;
  /** A valid date when the day is read first. An ISO date is valid in both orders. */
  dayFirst: boolean;
  monthFirst: boolean;
  /** The year comes last, so the order of day and month matters. */
  yearLast: boolean;
  /** Looks like a date with a two-digit year. */
  shortYear: boolean;
  /** Has a time of day. `zoned`: it also has a zone offset. */
  clock: boolean;
  zoned: boolean;
  /** Matches the option `date-format`. */
  inFormat: boolean;
  /** The kind of value, if it is neither a number nor a date. */
  oddity: Oddity;
  /** A few of the values as the file has them, for messages. */
  examples: string[];
  /**
   * Set if the values can be read only by a declared type, and says why. The other fields then describe them with that
   * obstacle removed.
   */
  hindrance: 'padding' | 'sign' | 'nanoseconds' | null;
}

/** How many values have one of these shapes. */
export const countOfValues = (shapes: readonly ValueShape[]): number =>
  shapes.reduce((sum, { count }) => sum + count, 0);

/**
 * A sample ends at `rows` rows or at `cells` cells, whichever comes first. Of a column's values that each need a test
 * of their own, it tests at most `valuesOfColumn`.
 */
const SAMPLE = { rows: 10_000, cells: 200_000, valuesOfColumn: 200 };
const OCTET = '(?:[1-9]?\\d|1\\d\\d|2[0-4]\\d|25[0-5])';

/** The rows that a survey of this group of files looks at. */
export function surveyedRows({ rows, whole }: Piece, { all }: { all: boolean }): Sql {
  if (!whole) return rows;
  return all ? whole.rows : whole.firstRows;
}

/**
 * The shapes of each of the `texts`, from all rows if `all` is set, and otherwise from a sample at the top. They are
 * sorted, so that a warning always quotes the same values. `spelling` is the exact format that the option `date-format`
 * gives, if it gives one.
 */
export async function survey(
  engine: Engine,
  rows: Sql,
  texts: readonly Sql[],
  options: { all: boolean; spelling?: DateFormat['spelling'] },
): Promise<ValueShape[][]> {
  const limit = options.all ? sql`` : sql`LIMIT ${Math.min(SAMPLE.rows, Math.ceil(SAMPLE.cells / texts.length))}`;
  const values = stacked(sql`(SELECT * FROM ${rows} WHERE ${RAGGED} IS NULL ${limit})`, { v: texts });
  const all = examplesOf(values, options.spelling);
  // A sample keeps only some of the values that have no family (see examples.ts), and scales their counts up to make up
  // for the rest.
  const alike = sql`OVER (PARTITION BY place, family IS NULL)`;
  const examples = options.all
    ? all
    : sql`SELECT * REPLACE (n * greatest(1, count(*) ${alike} / ${SAMPLE.valuesOfColumn}) AS n) FROM (${all})
        QUALIFY row_number() ${alike} <= ${SAMPLE.valuesOfColumn}`;
  const shapes = await plannedForWidth(engine, texts.length, () =>
    engine.all<ValueShape & { place: number }>(shapesOf(withUnhindered(examples), options.spelling)),
  );
  const shapesOfText = texts.map((): ValueShape[] => []);
  for (const shape of shapes) shapesOfText[shape.place]?.push(shape);
  return shapesOfText;
}

/**
 * Gives each example as it is, and a second time without its padding, trailing sign or nanoseconds if it has any. Each
 * row has `place` (the column's position), `text`, `n` (how many values it stands for), `written` (two of them as the
 * file has them) and `hindrance` (what was removed, or null).
 */
function withUnhindered(examples: Sql): Sql {
  const trimmed = sql`trim(v)`;
  const hindrance = sql`CASE WHEN bare = ${trimmed} THEN 'padding' WHEN contains(v, ':') THEN 'nanoseconds' ELSE 'sign' END`;
  return sql`
    SELECT place, n, [v, another] AS written, unnest([v, nullif(bare, v)]) AS text, unnest([NULL, ${hindrance}]) AS hindrance
    FROM (SELECT *, ${splitNanos(withSignInFront(trimmed)).micros} AS bare FROM (${examples}))`;
}

/**
 * Groups the rows of `withUnhindered` into one `ValueShape` each, with its `place`. In the query, `p` and `c` are the
 * value as a number when read with a decimal point and a decimal comma, and `p_full` and `c_full` are the same without
 * scientific notation. `stated` means that the value matches `date-format`.
 */
function shapesOf(examples: Sql, spelling: DateFormat['spelling']): Sql {
  const v = id('v');
  const number = (notation: 'point' | 'comma'): Sql =>
    sql`CASE WHEN ${matches(v, NUMBER_PATTERNS[notation])} THEN ${canonical(v, notation)} END`;
  const inFull = (name: Sql): Sql =>
    sql`CASE WHEN contains(${name}, 'e') THEN ${withoutExponent(name)} ELSE ${name} END`;
  const stated = spelling ? matches(v, spelling.pattern) : sql`false`;
  const ofTime = (test: Sql): Sql => sql`CASE WHEN timelike THEN ${test} ELSE false END`;
  const valid = (notation: DateOrder): Sql =>
    ofTime(sql`${readMoment(v, { notation, clock: true, zoned: true, spelling })} IS NOT NULL`);
  const hasPart = (pattern: string, inFormat: RegExp): Sql =>
    ofTime(sql`CASE WHEN stated THEN ${inFormat.test(spelling?.format ?? '')} ELSE ${matches(v, pattern)} END`);
  return sql`
    WITH parsed AS (
      SELECT place, v, n, written, hindrance, ${number('point')} AS p, ${number('comma')} AS c, ${stated} AS stated, v <> text AS restated,
        stated OR ${matches(v, TIME_PATTERNS.any)} AS timelike
      FROM (SELECT *, ${withIsoDay(id('text'), spelling)} AS v FROM (${examples}) WHERE text IS NOT NULL)
    )
    SELECT place, sum(n)::DOUBLE AS "count", hindrance, stated OR restated AS inFormat, ${oddityOf(v)} AS oddity,
      list_sort(list_distinct(min(written[1], 3) || max(written[2], 3))) AS examples,
      ${matches(v, '(?i)true|false')} AS "boolean", ${matches(v, NOT_FINITE)} AS notFinite,
      ${matches(v, NUMBER_PATTERNS.plain)} AS plain, contains(v, '.') OR contains(v, ',') AS marked,
      ${matches(v, `${OCTET}(?:\\.${OCTET}){3}`)} AS address,
      ${digitsOf(id('p'), id('p_full'))} AS point, ${digitsOf(id('c'), id('c_full'))} AS comma,
      ${ofTime(matches(v, TIME_PATTERNS.iso))} AS iso,
      ${valid('day-first')} AS dayFirst, ${valid('month-first')} AS monthFirst,
      ${ofTime(sql`NOT stated AND ${matches(v, TIME_PATTERNS.yearLast)}`)} AS yearLast,
      ${matches(v, TIME_PATTERNS.shortYear)} AS shortYear,
      ${hasPart(TIME_PATTERNS.clock, /%[HI]/)} AS clock, ${hasPart(TIME_PATTERNS.zoned, /%z/)} AS zoned
    FROM (SELECT *, ${inFull(id('p'))} AS p_full, ${inFull(id('c'))} AS c_full FROM parsed)
    GROUP BY place, hindrance, inFormat, oddity, "boolean", notFinite, plain, marked, address, p IS NULL, c IS NULL,
      iso, dayFirst, monthFirst, yearLast, shortYear, clock, zoned
    ORDER BY examples`;
}

/**
 * An aggregate that gives `DigitCounts`. A bigint always holds 18 digits and a double 15, so only longer numbers are
 * tested.
 */
function digitsOf(number: Sql, inFull: Sql): Sql {
  const wholePart = sql`split_part(${inFull}, '.', 1)`;
  const fraction = sql`split_part(${inFull}, '.', 2)`;
  return sql`CASE WHEN count(${number}) > 0 THEN {
    whole: max(strlen(ltrim(${wholePart}, '-0')))::INTEGER,
    scale: max(strlen(${fraction}))::INTEGER,
    needed: max(strlen(rtrim(${fraction}, '0')))::INTEGER,
    fitsBigint: bool_and(CASE WHEN strlen(${wholePart}) > 18 THEN try_cast(${wholePart} AS BIGINT) IS NOT NULL ELSE true END),
    fitsDouble: bool_and(CASE WHEN strlen(${inFull}) > 15 THEN ${survivesAsFloat(number)} ELSE true END)
  } END`;
}
