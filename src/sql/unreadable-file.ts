import type { DuckDBConnection } from '@duckdb/node-api';
import { InputError, messageOf } from '../model/errors';
import { literalPath, readParquet } from './parquet';
import { sql, type Sql } from './sql';

/** How DuckDB fails within a Parquet file. It gives no path, or that of our copy. */
const READ_FAULT = /^Invalid (Input Error: Failed to read file|Error:)/;

/**
 * After a statement has failed: the error that names the Parquet file which is to blame, if one is. `names` has the
 * name that users know for each local path.
 */
export async function blameFile(
  connection: DuckDBConnection,
  statement: Sql,
  message: string,
  names: ReadonlyMap<string, string>,
): Promise<InputError | undefined> {
  if (!READ_FAULT.test(message)) return undefined;
  const named = [...names].find(([path]) => message.includes(`"${path}"`));
  if (named) return unreadable(named[1], message);
  for (const [path, name] of names) {
    if (!statement.text.includes(sql`${literalPath(path)}`.text)) continue;
    const scan = sql`SELECT max(hash(COLUMNS(*))) FROM ${readParquet([path])}`;
    const fault = await connection.run(scan.text).then(() => '', messageOf);
    if (READ_FAULT.test(fault)) return unreadable(name, fault);
  }
  return undefined;
}

function unreadable(file: string, fault: string): InputError {
  const codec = /Unsupported compression codec "(\w+)"/.exec(fault)?.[1];
  return new InputError(
    codec
      ? `${file} is compressed with ${codec === 'LZ4' ? "Hadoop's LZ4" : codec}, which cannot be read. ` +
          'Write it with snappy, zstd, gzip, brotli or lz4_raw.'
      : `${file} is damaged: a part of its data cannot be decoded. Export it again, or restore it from a backup.`,
  );
}
