import { type DataType, type DecimalType, digitsOf, DOUBLE, type IntegerType } from '../../model/data-type';
import { sql, type Sql } from '../../sql/sql';
import { typeSql } from '../../sql/types';
import { matches, withValue } from './patterns';

// DuckDB's casts round, and accept hexadecimal, underscores and more. So a pattern decides what fits, never a cast.

/** `plain` is how programs write numbers. `point` and `comma` name the decimal mark, and allow thousands separators. */
export type NumberNotation = 'plain' | 'point' | 'comma';

export interface NumberStyle {
  notation: NumberNotation;
  /** The most decimals that were seen. More do not fit, since they could call for another type or notation. */
  scale: number;
  declared: boolean;
}

const WHOLE = '(?:0|[1-9]\\d*)';
const SPACES = " '’\u00a0\u202f\u2009";
export const NOT_FINITE = 'NaN|nan|-?(?:inf|Inf|Infinity)';

function patternOf(mark: string, ...groupings: string[]): string {
  const fixed = `(?:${[WHOLE, ...groupings].join('|')})(?:${mark}\\d+)?|${mark}\\d+`;
  // Without a sign or a fraction, 12E3 is more often a code than a number.
  const scientific = `${WHOLE}(?:${mark}\\d+)?[eE][+-]\\d{1,3}|\\d${mark}\\d+[eE]\\d{1,3}`;
  return `[-−]?(?:${fixed}|${scientific})`;
}

const inThrees = (separator: string): string => `[1-9]\\d{0,2}(?:${separator}\\d{3})+`;
const IN_LAKHS = '[1-9]\\d?(?:,\\d\\d)+,\\d{3}';

export const NUMBER_PATTERNS: Record<NumberNotation, string> = {
  plain: patternOf('\\.'),
  point: patternOf('\\.', inThrees(','), inThrees(`[${SPACES}]`), IN_LAKHS),
  comma: patternOf(',', inThrees('\\.'), inThrees(`[${SPACES}]`)),
};

/** Drops what a declared number may have and an inferred one may not: spaces around it, a plus, leading zeros. */
export function loosened(text: Sql): Sql {
  return withSignedExponent(sql`regexp_replace(trim(${text}), '^(?:\\+|(-))?0*(\\d)', '\\1\\2')`);
}

/** For text that is known to be a number, in which `1e3` is no code. */
export function withSignedExponent(text: Sql): Sql {
  return sql`regexp_replace(${text}, '(\\d)[eE](\\d)', '\\1e+\\2')`;
}

/** A number of this notation with a point, no separators, and a small `e`. */
export function canonical(text: Sql, notation: NumberNotation): Sql {
  return notation === 'comma'
    ? sql`translate(${text}, ${`−E,.${SPACES}`}, '-e.')`
    : sql`translate(${text}, ${`−E,${SPACES}`}, '-e')`;
}

/** Writes a canonical number out without its exponent. DuckDB's own cast overflows on the way. */
export function writtenOut(number: Sql): Sql {
  const parts = sql`regexp_extract(${number}, '(-?)(\\d*)\\.?(\\d*)e?(.*)', ['sign', 'whole', 'fraction', 'power'])`;
  return withValue('parts', parts, (part) => {
    const point = sql`(strlen(${part}['whole']) + coalesce(try_cast(${part}['power'] AS INTEGER), 0))`;
    const digits = sql`${part}['whole'] || ${part}['fraction']`;
    return withValue(
      'shifted',
      sql`{sign: ${part}['sign'], point: greatest(${point}, 1), digits: repeat('0', 1 - ${point}) || ${digits}}`,
      (to) => sql`${to}['sign'] || rpad(${to}['digits'], ${to}['point']::INTEGER, '0') || '.' ||
        substr(${to}['digits'], ${to}['point'] + 1)`,
    );
  });
}

/** Whether the float that is nearest to a canonical number prints with the same digits. */
export function survivesAsFloat(number: Sql, type: DataType = DOUBLE): Sql {
  const digits = (text: Sql): Sql => sql`trim(translate(split_part(${text}, 'e', 1), '-.', ''), '0')`;
  return sql`${digits(number)} = ${digits(sql`try_cast(${number} AS ${typeSql(type)})::VARCHAR`)}`;
}

/** The usual spelling costs one pattern and one cast. Only the other values reach `thorough`. */
function inTwoLanes(text: Sql, type: DataType, style: NumberStyle, usual: Sql, thorough: (number: Sql) => Sql): Sql {
  const { notation, declared } = style;
  const pointed = notation === 'comma' ? sql`replace(${text}, ',', '.')` : text;
  const value = declared ? loosened(text) : text;
  return sql`CASE WHEN ${usual} THEN try_cast(${pointed} AS ${typeSql(type)})
    WHEN ${matches(value, NUMBER_PATTERNS[notation])} THEN ${thorough(canonical(value, notation))} END`;
}

function usualPattern({ notation }: NumberStyle, scale: number): string {
  return `-?${WHOLE}${scale > 0 ? `(?:${notation === 'comma' ? ',' : '\\.'}\\d{1,${scale}})?` : ''}`;
}

/** The text as an integer or a decimal, or null if it does not fit. */
export function readExact(text: Sql, type: IntegerType | DecimalType, style: NumberStyle): Sql {
  const scale = Math.min(digitsOf(type).scale, style.scale);
  const fitting = `-?\\d+\\.\\d{0,${scale}}0{0,${Math.min(style.scale - scale, 999)}}`;
  return inTwoLanes(text, type, style, matches(text, usualPattern(style, scale)), (number) =>
    withValue('number', writtenOut(number), (digits) => {
      const kept = scale === 0 ? sql`split_part(${digits}, '.', 1)` : digits;
      return sql`CASE WHEN ${matches(digits, fitting)} THEN try_cast(${kept} AS ${typeSql(type)}) END`;
    }),
  );
}

/** The text as a float, or null if it does not fit. Only a declared float may round. */
export function readFloat(text: Sql, type: DataType & { kind: 'float' }, style: NumberStyle): Sql {
  const alwaysSurvives = type.bits === 64 ? 15 : 6;
  const longest = style.declared ? 38 : alwaysSurvives;
  const usual = sql`strlen(${text}) <= ${longest} AND ${matches(text, usualPattern(style, style.scale > 0 ? 38 : 0))}`;
  const finite = inTwoLanes(text, type, style, usual, (value) =>
    withValue('number', value, (number) => {
      const float = sql`try_cast(${number} AS ${typeSql(type)})`;
      const fits = style.declared ? sql`isfinite(${float})` : survivesAsFloat(number, type);
      const foreseen =
        style.scale > 0 ? sql`true` : sql`NOT ${matches(text, '.*[.,]\\d{3}')} OR NOT contains(${number}, '.')`;
      return sql`CASE WHEN ${fits} AND (${foreseen}) THEN ${float} END`;
    }),
  );
  return sql`coalesce(${finite}, CASE WHEN ${matches(text, NOT_FINITE)} THEN try_cast(${text} AS ${typeSql(type)}) END)`;
}
