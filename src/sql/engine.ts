import { existsSync } from 'node:fs';
import { availableParallelism, tmpdir, totalmem } from 'node:os';
import { join } from 'node:path';
import type { DuckDBConnection, DuckDBResultReader } from '@duckdb/node-api';
import pLimit from 'p-limit';
import type { Column } from '../model/data-type';
import { EngineError, isOutOfSpace, messageOf, present } from '../model/errors';
import { type Lease, leaseInstance } from './instances';
import { withScratch } from './scratch';
import { id, sql, type Sql } from './sql';
import { fromDuckDB } from './types';
import { blameFile } from './unreadable-file';

/** What one piece of work may use of the machine. */
export interface EngineOptions {
  /** The memory that DuckDB may use before it spills to disk, in bytes. Default: half of the machine's. */
  memory?: number;
  /** Default: one for each core. Fewer are used if that leaves less than 200 MB of `memory` for each. */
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

/** An embedded DuckDB with its own scratch folder. Queries that overlap get a connection each. */
export interface Engine {
  /** For appenders and streams, while no query runs. */
  readonly connection: DuckDBConnection;
  readonly signal: AbortSignal | undefined;
  /** The memory limit in bytes. */
  readonly memory: number;
  /** Works on as many items at once as there are threads, which small queries would leave idle. */
  map<Item, Result>(items: readonly Item[], work: (item: Item) => Promise<Result>): Promise<Result[]>;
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
  /** Says what an error should call the Parquet file at `path`, if a query cannot decode it. */
  nameFile(path: string, name: string): void;
}

/** Below this, DuckDB's threads run out of memory before they can spill. */
export const MEMORY_PER_THREAD = 200e6;

export function defaultMemory(): number {
  return Math.floor(Math.min(totalmem(), process.constrainedMemory() || Infinity) / 2);
}

/** Opens an engine for the length of `work`. */
export async function withEngine<T>(options: EngineOptions, work: (engine: Engine) => Promise<T>): Promise<T> {
  options.signal?.throwIfAborted();
  return withScratch(options.scratch ?? tmpdir(), (scratch) => withEngineIn(scratch, options, work));
}

async function withEngineIn<T>(
  scratch: string,
  options: EngineOptions,
  work: (engine: Engine) => Promise<T>,
): Promise<T> {
  const { memory = defaultMemory(), threads: wanted = availableParallelism() } = options;
  const threads = Math.max(1, Math.min(wanted, Math.floor(memory / MEMORY_PER_THREAD)));
  const spill = join(scratch, 'spill');
  const connections: DuckDBConnection[] = [];
  let lease: Lease | undefined;
  let clean = false;
  async function connect(first = sql``): Promise<DuckDBConnection> {
    const connection = await present(lease, 'the instance').instance.connect();
    connections.push(connection);
    const session = sql`${first} USE __work;
      SET TimeZone = 'UTC'; SET Calendar = 'gregorian'; SET enable_geoparquet_conversion = false;
      SET enable_progress_bar = ${options.onProgress !== undefined}; SET enable_progress_bar_print = false`;
    await connection.run(session.text);
    return connection;
  }
  try {
    lease = await leaseInstance();
    const connection = await connect(sql`
      SET memory_limit = ${`${Math.floor(memory)}B`}; SET threads = ${threads}; SET temp_directory = ${spill};
      ATTACH ':memory:' AS __work;`);
    const result = await work(engineOn(connection, connect, { ...options, memory, threads, scratch }));
    await connection.run('USE memory; DETACH __work');
    clean = !existsSync(spill);
    return result;
  } finally {
    connections.forEach((connection) => connection.closeSync());
    lease?.release(clean);
  }
}

function engineOn(
  first: DuckDBConnection,
  connect: () => Promise<DuckDBConnection>,
  options: EngineOptions & { memory: number; threads: number; scratch: string },
): Engine {
  const { signal, onProgress, memory, threads, scratch } = options;
  const idle = [first];
  const fileNames = new Map<string, string>();
  let names = 0;

  async function execute(statement: Sql): Promise<DuckDBResultReader> {
    signal?.throwIfAborted();
    const connection = idle.pop() ?? (await connect());
    // Polled, because an interrupt that arrives before the query has begun is lost.
    const watch = setInterval(() => {
      if (signal?.aborted) connection.interrupt();
      else onProgress?.(Math.max(0, connection.progress.percentage) / 100);
    }, 500);
    try {
      return await connection.runAndReadAll(statement.text);
    } catch (error) {
      signal?.throwIfAborted();
      const blamed = await blameFile(connection, statement, messageOf(error), fileNames);
      if (blamed) throw blamed;
      const fault = new EngineError(messageOf(error));
      if (isOutOfSpace(fault)) throw fault;
      // DuckDB's own advice names settings that users cannot reach.
      throw new EngineError(fault.message.replace(/^(Out of Memory.*)[^]*/, '$1. Raise --memory.'));
    } finally {
      clearInterval(watch);
      idle.push(connection);
    }
  }

  const all = async <Row>(query: Sql): Promise<Row[]> => (await execute(query)).getRowObjectsJson() as Row[];
  const one = async <Row>(query: Sql): Promise<Row> => present((await all<Row>(query))[0], 'the row of a query');

  return {
    connection: first,
    signal,
    memory,
    all,
    one,
    async map(items, work) {
      const limit = pLimit(threads);
      const results = items.map((item) => limit(() => work(item)));
      // No query may still be running when an error closes the engine.
      await Promise.allSettled(results);
      return Promise.all(results);
    },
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
    nameFile: (path, name) => void fileNames.set(path, name),
  };
}
