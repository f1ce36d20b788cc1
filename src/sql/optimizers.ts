// Turns off parts of DuckDB's planning for some queries. Each setting also applies to other queries that the engine runs
// meanwhile, whose results it does not change.
import type { Engine } from './engine';
import { sql } from './sql';

/** From this many columns, the search for common subexpressions takes longer than it saves. */
const MANY_COLUMNS = 100;

async function withoutOptimizers<T>(engine: Engine, names: readonly string[], work: () => Promise<T>): Promise<T> {
  await engine.run(sql`SET disabled_optimizers = ${names.join(',')}`);
  try {
    return await work();
  } finally {
    await engine.run(sql`RESET disabled_optimizers`);
  }
}

/**
 * Runs queries in which each join builds its hash table from its right side, as written. DuckDB can misjudge which side
 * is smaller: it takes any CSV file for tiny, and would hold all of its text in memory.
 */
export function withJoinsAsWritten<T>(engine: Engine, work: () => Promise<T>): Promise<T> {
  return withoutOptimizers(engine, ['join_order', 'build_side_probe_side'], work);
}

/**
 * Runs queries that have an expression for each of `width` columns. DuckDB's search for common subexpressions compares
 * each with every other, which takes seconds for a thousand columns, so it is left out for a wide table.
 */
export function plannedForWidth<T>(engine: Engine, width: number, work: () => Promise<T>): Promise<T> {
  return width > MANY_COLUMNS ? withoutOptimizers(engine, ['common_subexpressions'], work) : work();
}
