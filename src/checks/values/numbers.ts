import Decimal from 'decimal.js';
import {
  type DataType,
  type DecimalType,
  digitsOf,
  type IntegerType,
  isExactNumber,
  isNumber,
  MAX_DECIMAL_DIGITS,
  typeName,
} from '../../model/data-type';
import { InputError } from '../../model/errors';
import { numberInText } from '../../sql/reading/text';
import { raw, sql, type Sql } from '../../sql/sql';
import { typeSql } from '../../sql/types';
import { withValue } from '../../sql/with-value';
import type { CheckedColumn } from '../definition';

/** Enough digits for the sum of the largest floats. */
export const Exact = Decimal.clone({ precision: 400, toExpNeg: -400, toExpPos: 400 });

export type Comparison = '<' | '<=' | '>' | '>=';

export interface Operand {
  value: Sql;
  type: DataType;
}

/** For metrics: a JSON number when that loses nothing, else text. */
export function numberOrText(number: Decimal.Value | null): number | string | null {
  if (number === null) return null;
  const exact = new Exact(number);
  return exact.isFinite() && exact.eq(exact.toNumber()) ? exact.toNumber() : exact.toString();
}

export function wrongType(column: CheckedColumn, wanted: string, mend: string): InputError {
  return new InputError(
    `The column ${JSON.stringify(column.name)} is ${typeName(column.type)}, not ${wanted}. ${mend}`,
  );
}

export function requireNumber(column: CheckedColumn): CheckedColumn {
  if (isNumber(column.type) || column.type.kind === 'null') return column;
  throw wrongType(column, 'a number', 'Declare its type, so that values that do not fit are set aside.');
}

function rangeOf(type: IntegerType | DecimalType): [Decimal, Decimal] {
  if (type.kind === 'integer') {
    const size = Exact.pow(2, type.unsigned ? type.bits : type.bits - 1);
    return [type.unsigned ? new Exact(0) : size.neg(), size.minus(1)];
  }
  const largest = Exact.pow(10, type.precision).minus(1).div(Exact.pow(10, type.scale));
  return [largest.neg(), largest];
}

/** The number as a literal of the type, if the type can hold it. */
export function numberLiteral(number: Decimal, type: DataType): Sql | undefined {
  if (isExactNumber(type)) {
    const [least, most] = rangeOf(type);
    if (number.lt(least) || number.gt(most) || number.decimalPlaces() > digitsOf(type).scale) return undefined;
  } else if (!Number.isFinite(typeName(type) === 'float' ? Math.fround(number.toNumber()) : number.toNumber())) {
    return undefined;
  }
  return sql`CAST(${number.toFixed()} AS ${typeSql(type)})`;
}

/** Holds a number against a bound, exactly: the bound moves onto the column's own steps, and no value is converted. */
export function compareNumber({ value, type }: Operand, comparison: Comparison, bound: Decimal): Sql {
  const rounding = comparison === '>' || comparison === '<=' ? Exact.ROUND_FLOOR : Exact.ROUND_CEIL;
  const literal = numberLiteral(isExactNumber(type) ? bound.toDP(digitsOf(type).scale, rounding) : bound, type);
  if (literal) return sql`${value} ${raw(comparison)} ${literal}`;
  // The bound lies beyond every value that the type can hold.
  return sql`${value} IS NOT NULL AND ${bound.isNegative() === comparison.startsWith('>')}`;
}

/** A number of any type, or the number in a text, as plain digits. Null for other text. */
export function digitsIn({ value, type }: Operand): Sql {
  return numberInText(sql`trim(CAST(${value} AS VARCHAR))`, type);
}

/**
 * Holds two numbers against each other, of which one or both are text; null if either is no number. Floats order all
 * pairs but the closest, which decimals with `wholeDigits` before the point settle.
 */
export function compareNumberTexts(a: Operand, comparison: Comparison, b: Operand, wholeDigits = 20): Sql {
  const decimal = sql`DECIMAL(${MAX_DECIMAL_DIGITS}, ${Math.max(0, MAX_DECIMAL_DIGITS - wholeDigits)})`;
  return withValue('pair', sql`[${digitsIn(a)}, ${digitsIn(b)}]`, (pair) => {
    const test = (operator: string, type: Sql): Sql =>
      sql`TRY_CAST(${pair}[1] AS ${type}) ${raw(operator)} TRY_CAST(${pair}[2] AS ${type})`;
    return sql`CASE WHEN ${test('=', sql`DOUBLE`)} THEN ${test(comparison, decimal)} ELSE ${test(comparison, sql`DOUBLE`)} END`;
  });
}
