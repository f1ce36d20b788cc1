import { InputError } from '../model/errors';
import type { Engine } from '../sql/engine';
import { parquetOptions, readParquet } from '../sql/parquet';
import { sql, type Sql } from '../sql/sql';
import { mapRequests } from './requests';
import { storageFor } from './storage-for';

export async function readJson<T>(location: string): Promise<T | undefined> {
  const content = await storageFor(location).read(location);
  try {
    return content && (JSON.parse(content.toString()) as T);
  } catch (cause) {
    throw new InputError(`${location} is damaged: it is not JSON. Restore it from a backup.`, { cause });
  }
}

export function writeJson(location: string, value: unknown): Promise<void> {
  return storageFor(location).write(location, JSON.stringify(value));
}

/** Paths on this machine for the files, in the same order. */
export function fetchFiles(engine: Engine, locations: readonly string[]): Promise<string[]> {
  return mapRequests(locations, (location) =>
    storageFor(location).fetch(location, engine.scratchPath(), engine.signal),
  );
}

export async function readParquetFiles(engine: Engine, locations: readonly string[], ...options: Sql[]): Promise<Sql> {
  return readParquet(await fetchFiles(engine, locations), ...options);
}

/** Writes the query's rows to one Parquet file. The returned `rows` read it back without another transfer. */
export async function writeParquetFile(
  engine: Engine,
  query: Sql,
  location: string,
  options = parquetOptions(engine),
): Promise<{ count: number; rows: Sql }> {
  const storage = storageFor(location);
  const draft = await storage.draftPath(location, engine.scratchPath('.parquet'));
  const { Count } = await engine.one<{ Count: string }>(sql`COPY (${query}) TO ${draft} (${options})`);
  await storage.publish(draft, location, engine.signal);
  return { count: Number(Count), rows: readParquet([draft]) };
}
