import { type DataType, isExactNumber, MAX_DECIMAL_DIGITS, TEXT, widerType } from '../model/data-type';
import { sql, type Sql } from '../sql/sql';
import { fromText, fromTyped, goesThroughText, type Styles } from './typing/conversion';

const DECLARED: Styles = {
  numbers: { notation: 'plain', scale: Infinity, declared: true },
  times: { notation: 'evident', clock: true, zoned: true },
};

/** Converts a stored value as declaring its type would. `value` is null where it does not fit; `fits` is never null. */
export function convert(original: Sql, from: DataType, to: DataType): { value: Sql; fits: Sql } {
  // A declared float may round what is read from now on, but not what is already stored.
  const styles =
    to.kind === 'float' && from.kind !== 'text'
      ? { ...DECLARED, numbers: { ...DECLARED.numbers, declared: false } }
      : DECLARED;
  const { value, fallible } = goesThroughText(from, to, false)
    ? fromText(sql`${original}::VARCHAR`, to, styles)
    : fromTyped(original, from, to, false);
  return { value, fits: fallible ? sql`(${original} IS NULL OR ${value} IS NOT NULL)` : sql`true` };
}

/** A type for two parts of an export whose types were inferred apart. It is text when no other holds both. */
export function commonType(a: DataType, b: DataType): DataType {
  if (a.kind === 'date' && b.kind === 'timestamp') return b;
  if (a.kind === 'timestamp' && b.kind === 'date') return a;
  const wider = widerType(a, b);
  if (wider || !isExactNumber(a) || !isExactNumber(b)) return wider ?? TEXT;
  // An inferred decimal(38, s) seldom needs all its whole digits. A value that does will not fit.
  const scale = Math.max(...[a, b].map((type) => (type.kind === 'decimal' ? type.scale : 0)));
  return { kind: 'decimal', precision: MAX_DECIMAL_DIGITS, scale };
}
