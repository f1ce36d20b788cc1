// When DuckDB compresses a column, in Parquet or in its own files, it takes the floats 0.0 and -0.0 for one value. A
// single -0.0 would thus give its sign to the zeros of other rows, so it is turned into 0.0 before it is stored.
import { hasName } from '../model/columns';
import { type Column, type DataType, isNested } from '../model/data-type';
import { mapLeaves } from './map-leaves';
import { sql, type Sql } from './sql';
import { typeSql } from './types';

/** Gives 0.0 for the float -0.0. A value of any other type, including a list or struct, stays as it is. */
export function unsignedZero(value: Sql, type: DataType): Sql {
  return type.kind === 'float' ? sql`((${value}) + 0::${typeSql(type)})` : value;
}

/**
 * A value of the column, with 0.0 for each -0.0 in it. `key` names the key's columns. A list or struct among them stays
 * as it is, because rows are assigned to buckets by its text, and the stored rows must be found where they are.
 */
export function withoutNegativeZero(value: Sql, { name, type }: Column, key: readonly string[]): Sql {
  if (isNested(type) && hasName(key, name)) return value;
  return mapLeaves(value, type, unsignedZero);
}
