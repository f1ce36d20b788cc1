import { availableParallelism } from 'node:os';
import { defaultMemory, type EngineOptions, MEMORY_PER_THREAD } from '../src/sql/engine';

/** DuckDB keeps this many cores busy on one bucket. A larger machine works on several. */
const THREADS_PER_LANE = 4;
const MEMORY_PER_LANE = 2e9;
/** A run keeps its place in line for this long, so small runs end in the order they came and a large one blocks none. */
const KEEPS_PLACE_MS = 30_000;

export type Limits = Pick<EngineOptions, 'memory' | 'threads' | 'scratch'>;

/**
 * Shares a process's memory among the steps of all its jobs. The SDK's slot suppliers cannot: a worker takes a slot
 * before it polls, so an idle job would hold the memory, and a slot is taken before the kind of step is known.
 */
export interface Capacity {
  /** The most steps that can work at once. */
  slots: number;
  /** Waits in line until the memory is free. */
  use<T>(claim: Claim, work: (options: EngineOptions) => Promise<T>): Promise<T>;
}

export interface Claim {
  /** Two `load`s fit where one other `step` does. */
  kind: 'load' | 'step';
  /** The same for all steps of a run. */
  run: string;
  signal: AbortSignal;
}

export function createCapacity(limits: Limits): Capacity {
  const { memory = defaultMemory(), threads = availableParallelism(), scratch } = limits;
  const lanes = Math.max(1, Math.floor(Math.min(threads / THREADS_PER_LANE, memory / MEMORY_PER_LANE)));
  const perLane = threads > 1 && memory >= 4 * MEMORY_PER_THREAD ? 2 : 1;
  const slots = lanes * perLane;
  const line: { need: number; rank: number; admit(): void }[] = [];
  const ranks = new Map<string, number>();
  let lastRank = 0;
  let free = slots;

  function rankOf(run: string): number {
    const kept = ranks.get(run);
    if (kept !== undefined) return kept;
    ranks.set(run, ++lastRank);
    setTimeout(() => ranks.delete(run), KEEPS_PLACE_MS).unref();
    return lastRank;
  }

  function admitNext(): void {
    for (let first = line[0]; first && first.need <= free; first = line[0]) {
      free -= first.need;
      line.shift();
      first.admit();
    }
  }

  function take(need: number, { run, signal }: Claim): Promise<void> {
    signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      const place = { need, rank: rankOf(run), admit: resolve };
      signal.addEventListener('abort', () => {
        if (line.includes(place)) line.splice(line.indexOf(place), 1);
        reject(signal.reason as Error);
        admitNext();
      });
      line.splice(line.findLastIndex(({ rank }) => rank <= place.rank) + 1, 0, place);
      admitNext();
    });
  }

  return {
    slots,
    async use(claim, work) {
      const { kind, signal } = claim;
      const need = kind === 'load' ? 1 : perLane;
      const share = Math.floor((memory * need) / slots);
      await take(need, claim);
      try {
        // Threads are not divided, so that a step that works alone has every core.
        return await work({ memory: share, threads, scratch, signal });
      } finally {
        free += need;
        admitNext();
      }
    },
  };
}
