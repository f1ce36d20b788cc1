import type { Engine } from '../sql/engine';
import { sql } from '../sql/sql';
import type { Plan } from './plan';

/** With fewer keys than one in this many numbers, a bitmap is no smaller than a hash table. */
const SPARSEST = 64;

/**
 * Shows cheaply that the base repeats no key, if the key is a serial number: a bitmap of the keys then has one bit for
 * each row. False proves nothing.
 */
export async function provablyUnique(engine: Engine, plan: Plan, rowCount: number): Promise<boolean> {
  const [key, another] = plan.keys;
  if (!key || another || key.base.type.kind !== 'integer' || key.other.type.kind !== 'integer') return false;
  const { rows } = plan.base;
  const { value } = key.base;
  const { least, most } = await engine.one<Record<'least' | 'most', string | null>>(
    sql`SELECT min(${value})::VARCHAR AS least, max(${value})::VARCHAR AS most FROM ${rows}`,
  );
  if (least === null || most === null || ![least, most].map(Number).every(Number.isSafeInteger)) return false;
  const span = Number(BigInt(most) - BigInt(least));
  // Each thread fills a bitmap of its own, and DuckDB allows none of more than a billion bits.
  if (span >= Math.min(rowCount * SPARSEST, engine.memory / 8, 1e9)) return false;
  const { keys } = await engine.one<{ keys: string }>(
    sql`SELECT bit_count(bitstring_agg(${value}::BIGINT, ${least}::BIGINT, ${most}::BIGINT)) AS keys FROM ${rows}`,
  );
  return Number(keys) === rowCount;
}
