import type { DataType } from '../model/data-type';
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
