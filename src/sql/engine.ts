import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { availableParallelism, tmpdir, totalmem } from 'node:os';
import { join } from 'node:path';
import type { DuckDBConnection, DuckDBResultReader } from '@duckdb/node-api';
import type { Column } from '../model/data-type';
import { EngineError, messageOf, present } from '../model/errors';
import { type Lease, leaseInstance } from './instances';
import { id, sql, type Sql } from './sql';
import { fromDuckDB } from './types';

/** What one piece of work may use of the machine. */
export interface EngineOptions {
  /** The memory that DuckDB may use before it spills to disk, in bytes. Default: half of the machine's. */
  memory?: number;
  /** Default: one for each core. */
  threads?: number;
  /** Where temporary files go. Default: the system's temporary folder. */
  scratch?: string;
  /** Interrupts the running query. */
  signal?: AbortSignal;
  /** Called twice a second while a query runs, with the share of it that is done, from 0 to 1. */
  onProgress?: (share: number) => void;
}

/** Typed rows inside DuckDB. `rows` can follow FROM and take an alias: a name, a table function or `(SELECT …)`. */
export interface Table {
  columns: Column[];
  rows: Sql;
}

/** An embedded DuckDB with one connection and its own scratch folder. Await each query before the next. */
export interface Engine {
  readonly connection: DuckDBConnection;
  readonly signal: AbortSignal | undefined;
  /** The memory limit in bytes. */
  readonly memory: number;
  run(statement: Sql): Promise<void>;
  /** For counts and samples. Values come as JSON: 64-bit integers, decimals and times are strings. */
  all<Row>(query: Sql): Promise<Row[]>;
  one<Row>(query: Sql): Promise<Row>;
  count(rows: Sql): Promise<number>;
  describe(rows: Sql): Promise<Column[]>;
  /** Computes the query once, into a table that spills to disk, and returns its name. */
  materialize(query: Sql): Promise<Sql>;
  /** A new path in the scratch folder, which is removed when the engine closes. */
  scratchPath(suffix?: string): string;
}

export function defaultMemory(): number {
  return Math.floor(Math.min(totalmem(), process.constrainedMemory() || Infinity) / 2);
}

/** Opens an engine for the length of `work`. */
export async function withEngine<T>(options: EngineOptions, work: (engine: Engine) => Promise<T>): Promise<T> {
  options.signal?.throwIfAborted();
  const parent = options.scratch ?? tmpdir();
  await mkdir(parent, { recursive: true });
  const scratch = await mkdtemp(join(parent, 'reconcile-'));
  const memory = options.memory ?? defaultMemory();
  const spill = join(scratch, 'spill');
  let lease: Lease | undefined;
  let connection: DuckDBConnection | undefined;
  let clean = false;
  try {
    lease = await leaseInstance();
    connection = await lease.instance.connect();
    const setUp = sql`
      SET memory_limit = ${`${Math.floor(memory)}B`}; SET threads = ${options.threads ?? availableParallelism()};
      SET temp_directory = ${spill}; SET TimeZone = 'UTC'; SET Calendar = 'gregorian';
      SET enable_geoparquet_conversion = false;
      SET enable_progress_bar = ${options.onProgress !== undefined}; SET enable_progress_bar_print = false;
      ATTACH ':memory:' AS __work; USE __work`;
    await connection.run(setUp.text);
    const result = await work(engineOn(connection, scratch, memory, options));
    await connection.run('USE memory; DETACH __work');
    clean = !existsSync(spill);
    return result;
  } finally {
    connection?.closeSync();
    lease?.release(clean);
    await rm(scratch, { recursive: true, force: true });
  }
}

function engineOn(connection: DuckDBConnection, scratch: string, memory: number, options: EngineOptions): Engine {
  const { signal, onProgress } = options;
  let names = 0;

  async function execute(statement: Sql): Promise<DuckDBResultReader> {
    signal?.throwIfAborted();
    // Polled, because an interrupt that arrives before the query has begun is lost.
    const watch = setInterval(() => {
      if (signal?.aborted) connection.interrupt();
      else onProgress?.(Math.max(0, connection.progress.percentage) / 100);
    }, 500);
    try {
      return await connection.runAndReadAll(statement.text);
    } catch (error) {
      signal?.throwIfAborted();
      throw new EngineError(messageOf(error));
    } finally {
      clearInterval(watch);
    }
  }

  const all = async <Row>(query: Sql): Promise<Row[]> => (await execute(query)).getRowObjectsJson() as Row[];
  const one = async <Row>(query: Sql): Promise<Row> => present((await all<Row>(query))[0], 'the row of a query');

  return {
    connection,
    signal,
    memory,
    all,
    one,
    run: async (statement) => void (await execute(statement)),
    count: async (rows) => Number((await one<{ n: string }>(sql`SELECT count(*) AS n FROM ${rows}`)).n),
    async describe(rows) {
      const result = await execute(sql`SELECT * FROM ${rows} LIMIT 0`);
      return result.columnNames().map((name, at) => ({ name, type: fromDuckDB(result.columnType(at)) }));
    },
    async materialize(query) {
      const name = id(`__table${++names}`);
      await execute(sql`CREATE TABLE ${name} AS ${query}`);
      return name;
    },
    scratchPath: (suffix = '') => join(scratch, `${++names}${suffix}`),
  };
}
