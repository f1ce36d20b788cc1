import type { DataType } from '../model/data-type';
import { sql, type Sql } from '../sql/sql';
import { withValue } from '../sql/with-value';

const NUMBER = String.raw`[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?`;
const PLAIN = String.raw`0|-?(0\.\d*[1-9]|[1-9]\d*(\.\d*[1-9])?)`;

export function spellsNumber(text: Sql): Sql {
  return sql`regexp_full_match(${text}, ${NUMBER})`;
}

/** From this size on, a float of these bits no longer tells whole numbers apart. */
export function gapsFrom(bits: 32 | 64): number {
  return bits === 32 ? 2 ** 24 : 2 ** 53;
}

/**
 * The one spelling of a finite number, with no exponent and no needless zero or sign; null for anything else.
 * A float stands for the shortest decimal that identifies it, so that 0.1 is 0.1. Where floats have gaps between whole
 * numbers it stands for its exact value, so that it equals only one of them.
 */
export function plainNumber(value: Sql, type: DataType): Sql {
  if (type.kind === 'integer') return sql`${value}::VARCHAR`;
  if (type.kind === 'decimal') return withoutNeedless(sql`${value}::VARCHAR`);
  if (type.kind !== 'float') return respelled(value);
  return respelled(sql`CASE WHEN abs(${value}) BETWEEN ${gapsFrom(type.bits)} AND 1e38
    THEN ${value}::DOUBLE::HUGEINT::VARCHAR ELSE ${value}::VARCHAR END`);
}

function respelled(spelling: Sql): Sql {
  return withValue(
    'value',
    spelling,
    (text) => sql`CASE WHEN regexp_full_match(${text}, ${PLAIN}) THEN ${text} WHEN ${spellsNumber(text)}
      THEN ${withoutNeedless(sql`CASE WHEN contains(lower(${text}), 'e') THEN ${withoutExponent(text)} ELSE ${text} END`)} END`,
  );
}

function withoutExponent(text: Sql): Sql {
  const parts = sql`regexp_extract(${text}, ${String.raw`(-?)(\d*)\.?(\d*)[eE](.*)`}, ['sign', 'whole', 'fraction', 'power'])`;
  const moved = (part: Sql): Sql => {
    const zeros = sql`repeat('0', abs(${part}['power']::INTEGER))`;
    const digits = sql`(${zeros} || ${part}['whole'] || ${part}['fraction'] || ${zeros})`;
    const point = sql`(length(${part}['whole']) + 2 * greatest(${part}['power']::INTEGER, 0))`;
    return sql`${part}['sign'] || left(${digits}, ${point}) || '.' || substr(${digits}, ${point} + 1)`;
  };
  return withValue('part', parts, moved);
}

function withoutNeedless(text: Sql): Sql {
  const bare = sql`regexp_replace(${text}, ${String.raw`^\+?(-?)0*(\d*)(?:\.0*|(\.\d*[1-9])0*)?$`}, ${String.raw`\1\2\3`})`;
  return sql`regexp_replace(regexp_replace(${bare}, '^-?$', '0'), ${String.raw`^(-?)\.`}, ${String.raw`\10.`})`;
}

/** The digits after the point of a plain number. */
export function placesOf(plain: Sql): Sql {
  return sql`length(split_part(${plain}, '.', 2))`;
}

/** A plain number times 10 to the power of `places`, as an integer of any size. `places` is at least its own. */
export function scaled(plain: Sql, places: Sql | number): Sql {
  return sql`(replace(${plain}, '.', '') || repeat('0', ${places} - ${placesOf(plain)}))::BIGNUM`;
}

/** The nearest double, give or take its last bits; null for text that is no number. */
export function roughNumber(value: Sql, type: DataType): Sql {
  if (type.kind === 'text') return sql`CASE WHEN ${spellsNumber(value)} THEN TRY_CAST(${value} AS DOUBLE) END`;
  return sql`${value}::DOUBLE`;
}
