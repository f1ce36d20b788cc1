import { NUMBER_TEXT } from '../../model/text';
import { sql, type Sql } from '../sql';
import { withValue } from '../with-value';
import { writtenOut } from './numbers';
import { matches } from './patterns';

const PLAIN = String.raw`0|-?(0\.\d*[1-9]|[1-9]\d*(\.\d*[1-9])?)`;

/** The one spelling of a number that is written with a point: no exponent, no needless zero or sign. Else null. */
export function plainDigits(spelling: Sql): Sql {
  return withValue('value', spelling, (text) => {
    const lower = sql`lower(${text})`;
    const full = sql`CASE WHEN contains(${lower}, 'e') THEN ${writtenOut(sql`ltrim(${lower}, '+')`)} ELSE ${text} END`;
    return sql`CASE WHEN ${matches(text, PLAIN)} THEN ${text}
      WHEN ${matches(text, NUMBER_TEXT.source)} THEN ${withoutNeedless(full)} END`;
  });
}

export function withoutNeedless(text: Sql): Sql {
  const bare = sql`regexp_replace(${text}, ${String.raw`^\+?(-?)0*(\d*)(?:\.0*|(\.\d*[1-9])0*)?$`}, ${String.raw`\1\2\3`})`;
  return sql`regexp_replace(regexp_replace(${bare}, '^-?$', '0'), ${String.raw`^(-?)\.`}, ${String.raw`\10.`})`;
}
