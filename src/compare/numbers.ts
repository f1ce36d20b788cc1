import type { DataType } from '../model/data-type';
import { sql, type Sql } from '../sql/sql';
import { plainDigits, withoutNeedless } from '../sql/reading/plain-digits';
import { numberInText } from '../sql/reading/text';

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
  if (type.kind !== 'float') return plainDigits(numberInText(value, type));
  return plainDigits(sql`CASE WHEN abs(${value}) BETWEEN ${gapsFrom(type.bits)} AND 1e38
    THEN ${value}::DOUBLE::HUGEINT::VARCHAR ELSE ${value}::VARCHAR END`);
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
  if (type.kind === 'text') return sql`TRY_CAST(${numberInText(value, type)} AS DOUBLE)`;
  return sql`${value}::DOUBLE`;
}
