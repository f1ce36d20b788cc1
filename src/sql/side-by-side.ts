// DuckDB runs a statement over less than one row group on a single thread, so a series of small statements leaves the
// other threads idle.
import type { Engine } from './engine';

/** The amount of data that a set of statements works on. */
export interface Workload {
  rows: number;
  columns: number;
}

/** A generous estimate of the memory for one value, in a hash table or in a Parquet writer's buffers. */
const BYTES_PER_VALUE = 100;
/** DuckDB allocates buffers for about this many values of each column, however few rows there are. */
const FEWEST_BUFFERED_ROWS = 10_000;
/** Tasks run at once only if the estimates for all that can run together are within this share of the engine's memory. */
const MOST_SHARE_OF_MEMORY = 0.75;

/**
 * Runs independent tasks at once, and returns their results in order. If the workload is large they run one after the
 * other, since each then uses all threads anyway, and together they could run out of memory. If a task fails, its error
 * is thrown only when no other task is still running.
 */
export async function sideBySide<Results extends unknown[]>(
  engine: Engine,
  { rows, columns }: Workload,
  ...tasks: { [At in keyof Results]: () => Promise<Results[At]> }
): Promise<Results> {
  const atOnce = Math.min(tasks.length, engine.threads);
  const bytes = atOnce * Math.max(rows, FEWEST_BUFFERED_ROWS) * columns * BYTES_PER_VALUE;
  if (bytes <= MOST_SHARE_OF_MEMORY * engine.memory) return (await engine.map(tasks, (task) => task())) as Results;
  const results: unknown[] = [];
  for (const task of tasks) results.push(await task());
  return results as Results;
}
