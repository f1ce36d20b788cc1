import { DuckDBInstance } from '@duckdb/node-api';

/** Starting DuckDB costs more than most steps of a small run, so an instance waits this long for the next step. */
const SPARE_LIFE_MS = 2000;
/** An instance that has worked longer may hold much memory, which only closing it gives back. */
const LIGHT_WORK_MS = 1000;

const spares = new Map<DuckDBInstance, NodeJS.Timeout>();

export interface Lease {
  instance: DuckDBInstance;
  /** `clean`: nothing of the work is left in the instance, and it has not spilled. */
  release(clean: boolean): void;
}

export async function leaseInstance(): Promise<Lease> {
  const instance =
    takeSpare() ??
    (await DuckDBInstance.create(':memory:', {
      autoinstall_known_extensions: 'false',
      autoload_known_extensions: 'false',
      preserve_insertion_order: 'false',
      enable_external_file_cache: 'false',
      // It plans a self-join for each small sample, which costs more than it saves.
      late_materialization_max_rows: '0',
    }));
  const began = performance.now();
  function close(): void {
    spares.delete(instance);
    instance.closeSync();
  }
  return {
    instance,
    release(clean) {
      if (clean && performance.now() - began < LIGHT_WORK_MS)
        spares.set(instance, setTimeout(close, SPARE_LIFE_MS).unref());
      else close();
    },
  };
}

function takeSpare(): DuckDBInstance | undefined {
  const [[instance, timer] = []] = spares;
  clearTimeout(timer);
  return instance && spares.delete(instance) ? instance : undefined;
}
