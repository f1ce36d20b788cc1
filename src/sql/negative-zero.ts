import type { DataType } from '../model/data-type';
import { mapLeaves } from './map-leaves';
import { sql, type Sql } from './sql';
import { typeSql } from './types';

/**
 * Turns each float -0.0 in the value into 0.0, which it equals. DuckDB's Parquet writer keeps one dictionary entry for
 * both, so a single -0.0 would otherwise give its sign to the zeros of other rows.
 */
export function withoutNegativeZero(value: Sql, type: DataType): Sql {
  return mapLeaves(value, type, (leaf, leafType) =>
    leafType.kind === 'float' ? sql`((${leaf}) + 0::${typeSql(leafType)})` : leaf,
  );
}
