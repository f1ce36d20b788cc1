import type { Engine } from './engine';
import { sql, type Sql } from './sql';

/** With fewer values than one in this many numbers, a bitmap is no smaller than a hash table. */
const SPARSEST = 64;

/**
 * Shows cheaply that a serial number is never null or repeated: a bitmap of the values then has one bit for each row.
 * False proves nothing.
 */
export async function provablyUnique(engine: Engine, rows: Sql, integer: Sql): Promise<boolean> {
  const { count, least, most } = await engine.one<Record<'count' | 'least' | 'most', string | null>>(
    sql`SELECT count(*) AS "count", min(${integer})::VARCHAR AS least, max(${integer})::VARCHAR AS most FROM ${rows}`,
  );
  if (least === null || most === null || ![least, most].map(Number).every(Number.isSafeInteger)) return false;
  const span = Number(BigInt(most) - BigInt(least));
  // Each thread fills a bitmap of its own, and DuckDB allows none of more than a billion bits.
  if (span >= Math.min(Number(count) * SPARSEST, engine.memory / 8, 1e9)) return false;
  const { values } = await engine.one<{ values: string }>(
    sql`SELECT bit_count(bitstring_agg(${integer}::BIGINT, ${least}::BIGINT, ${most}::BIGINT)) AS "values" FROM ${rows}`,
  );
  return values === count;
}
