import { createReadStream, existsSync, realpathSync, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream/promises';
import { codeOf, EngineError, InputError } from '../model/errors';
import { escapeControlCharacters } from '../model/text';
import type { Engine, Table } from '../sql/engine';
import { sql, type Sql } from '../sql/sql';
import { resolveLocation } from '../storage/location';
import { storageFor } from '../storage/storage-for';
import { copyCsv, copyJsonLines, copyParquet } from './output/copy';

export const ROW_FORMATS = ['csv', 'tsv', 'jsonl', 'parquet', 'arrow', 'xlsx'] as const;
export type RowFormat = (typeof ROW_FORMATS)[number];

export interface WriteOptions {
  format: RowFormat;
  /** A path or URL. Default: standard output. Text is compressed if the name ends in `.gz` or `.zst`. */
  out?: string;
  /** In CSV, puts an apostrophe before text that a spreadsheet would run as a formula. */
  escapeFormulas?: boolean;
  orderBy?: Sql;
}

const OTHER_EXTENSIONS: Record<string, RowFormat> = { ndjson: 'jsonl', feather: 'arrow', ipc: 'arrow' };

/** The format that a file's name asks for. */
export function formatOfName(name: string): RowFormat | undefined {
  const extension = /\.(\w+)(\.gz|\.zst)?$/.exec(name.toLowerCase())?.[1] ?? '';
  return ROW_FORMATS.find((format) => format === extension || format === OTHER_EXTENSIONS[extension]);
}

async function writeFormat(path: string, engine: Engine, table: Table, options: WriteOptions): Promise<void> {
  const { format, orderBy, out = '' } = options;
  const compression = /\.gz$/i.test(out) ? 'gzip' : /\.zst$/i.test(out) ? 'zstd' : 'none';
  switch (format) {
    case 'csv':
    case 'tsv':
      return copyCsv(engine, table, path, { ...options, compression, delimiter: format === 'csv' ? ',' : '\t' });
    case 'jsonl':
      return copyJsonLines(engine, table, path, { orderBy, compression });
    case 'parquet':
      return copyParquet(engine, table, path, orderBy);
    case 'arrow':
      return (await import('./arrow/to-arrow.js')).writeArrowFile(engine, table, path, orderBy);
    case 'xlsx':
      return (await import('./output/xlsx.js')).writeWorkbook(engine, table, path, orderBy);
  }
}

/**
 * A large join and the sorting of its result may not fit in memory together, although each can spill to disk by itself.
 * The rows are then stored first, and sorted afterwards. That is slower, so it is not the first choice.
 */
async function writeWithinMemory(path: string, engine: Engine, table: Table, options: WriteOptions): Promise<void> {
  try {
    await writeFormat(path, engine, table, options);
  } catch (error) {
    const isOutOfMemory = error instanceof EngineError && error.kind === 'Out of Memory';
    // A pipe or a device may have taken some of the rows already.
    const canStartAgain = statSync(path, { throwIfNoEntry: false })?.isFile() ?? true;
    if (!isOutOfMemory || !options.orderBy || !canStartAgain) throw error;
    await writeFormat(path, engine, { ...table, rows: await engine.materialize(sql`FROM ${table.rows}`) }, options);
  }
}

/** Writes the table's own columns to a file, or streams them to standard output. */
export async function writeRows(engine: Engine, table: Table, options: WriteOptions): Promise<void> {
  if (options.out === undefined) return printRows(engine, table, options);
  const location = resolveLocation(process.cwd(), options.out);
  const storage = storageFor(location);
  const draft = await storage.draftPath(location, engine.scratchPath());
  const isNew = !existsSync(draft);
  try {
    await writeWithinMemory(draft, engine, table, options);
  } catch (error) {
    // Another program could take an unfinished file for the result.
    if (isNew && existsSync(draft)) await rm(realpathSync(draft));
    throw error;
  }
  await storage.publish(draft, location, engine.signal);
}

async function printRows(engine: Engine, table: Table, options: WriteOptions): Promise<void> {
  const { isTTY } = process.stdout;
  if (isTTY && !['csv', 'tsv', 'jsonl'].includes(options.format)) {
    throw new InputError(`The format ${options.format} is not for a terminal. Name a file with --out.`);
  }
  const path = engine.scratchPath();
  await writeWithinMemory(path, engine, table, options);
  try {
    const content = isTTY ? harmlessLines(path) : createReadStream(path);
    await pipeline(content, process.stdout, { end: false, signal: engine.signal });
  } catch (error) {
    // EPIPE means that a reader such as `head` has closed the pipe because it needs no more.
    if (codeOf(error) !== 'EPIPE') throw error;
  } finally {
    await rm(path, { force: true });
  }
}

/** The file's lines with control characters escaped, so that data cannot send commands to a terminal. Tabs stay. */
async function* harmlessLines(path: string): AsyncIterable<string> {
  for await (const line of createInterface({ input: createReadStream(path), crlfDelay: Infinity })) {
    yield `${line.split('\t').map(escapeControlCharacters).join('\t')}\n`;
  }
}
