import { sql, type Sql } from '../sql';
import { withValue } from '../with-value';

const NUMBER = String.raw`[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?`;
const PLAIN = String.raw`0|-?(0\.\d*[1-9]|[1-9]\d*(\.\d*[1-9])?)`;

function spellsNumber(text: Sql): Sql {
  return sql`regexp_full_match(${text}, ${NUMBER})`;
}

/** The one spelling of a number that is written with a point: no exponent, no needless zero or sign. Else null. */
export function plainDigits(spelling: Sql): Sql {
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

export function withoutNeedless(text: Sql): Sql {
  const bare = sql`regexp_replace(${text}, ${String.raw`^\+?(-?)0*(\d*)(?:\.0*|(\.\d*[1-9])0*)?$`}, ${String.raw`\1\2\3`})`;
  return sql`regexp_replace(regexp_replace(${bare}, '^-?$', '0'), ${String.raw`^(-?)\.`}, ${String.raw`\10.`})`;
}
