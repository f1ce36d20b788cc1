// Writes and reads the Parquet files in a run's folder. Rows are split into buckets by a hash of their key.
import { statSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname, relative, sep } from 'node:path';
import type { Column } from '../model/data-type';
import { InputError } from '../model/errors';
import type { Engine } from '../sql/engine';
import { readParquet, runFileOptions, stagingOptions } from '../sql/parquet';
import { id, sql, type Sql, unionAll } from '../sql/sql';
import { fetchOnce, writeParquetFile } from '../storage/files';
import { joinLocation } from '../storage/location';
import { mapRequests } from '../storage/requests';
import { storageFor } from '../storage/storage-for';
import {
  ALL_KEYS,
  alteredRows,
  type Bucket,
  type BucketFile,
  bucketIndex,
  STAGING_FOLDER,
  workingName,
} from '../table';
import { freshName, type RunFolder, pathInRunFolder } from './run-folder';

export function rowsIn(files: readonly BucketFile[]): number {
  return files.reduce((sum, file) => sum + file.rows, 0);
}

/**
 * Writes one bucket's rows to a new file in the run's folder, whose path there starts with `stem`. The returned `rows`
 * reads the local copy of that file. `width` is the number of columns.
 */
export async function writeBucketFile(
  engine: Engine,
  folder: RunFolder,
  stem: string,
  bucket: Bucket,
  rows: Sql,
  width?: number,
): Promise<{ file: BucketFile; rows: Sql }> {
  const path = pathInRunFolder(folder.runId, freshName(`${stem}-${bucket.index}`, '.parquet'));
  // Files under the staging folder are removed when the run ends, so they are written with other Parquet options than
  // those that stay for people to read.
  const options = (stem.startsWith(STAGING_FOLDER) ? stagingOptions : runFileOptions)(engine, width);
  const written = await writeParquetFile(engine, sql`FROM ${rows}`, joinLocation(folder.table, path), options);
  return { file: { path, bucket, rows: written.count }, rows: written.rows };
}

/** Splits the rows into buckets by their key, and writes each bucket's files, in one pass over the rows. */
export async function writeBuckets(
  engine: Engine,
  folder: RunFolder,
  stem: string,
  { key, buckets }: { key: readonly Column[]; buckets: number },
  rows: Sql,
  width?: number,
): Promise<{ files: BucketFile[]; rows: Sql }> {
  if (buckets === 1) {
    const written = await writeBucketFile(engine, folder, stem, ALL_KEYS, rows, width);
    return { files: [written.file], rows: written.rows };
  }
  const storage = storageFor(folder.table);
  const root = pathInRunFolder(folder.runId, freshName(stem));
  const drafts = await storage.draftPath(joinLocation(folder.table, root), engine.scratchPath());
  await mkdir(dirname(drafts), { recursive: true });
  const column = id(workingName('bucket'));
  const written = await engine.all<{ filename: string; count: string; partition_keys: { value: string }[] }>(
    sql`COPY (SELECT *, ${bucketIndex(key, buckets)} AS ${column} FROM ${rows})
        TO ${drafts} (${stagingOptions(engine, width)}, PARTITION_BY (${column}), RETURN_STATS)`,
  );
  const files = await mapRequests(written, async ({ filename, count, partition_keys: [partition] }) => {
    const path = [root, ...relative(drafts, filename).split(sep)].join('/');
    await storage.publish(filename, joinLocation(folder.table, path), engine.signal);
    return { path, bucket: { index: Number(partition?.value), count: buckets }, rows: Number(count) };
  });
  const paths = written.map(({ filename }) => filename);
  return { files, rows: paths.length > 0 ? readParquet(paths) : sql`(FROM ${rows} LIMIT 0)` };
}

/** Reads these files as one relation. `files` must not be empty. */
export async function readBucketFiles(engine: Engine, table: string, files: readonly BucketFile[]): Promise<Sql> {
  if (!files.some(({ renamed }) => renamed)) return readAsStored(engine, table, files);
  const parts: Sql[] = [];
  for (const file of files) {
    const rows = await readAsStored(engine, table, [file]);
    const altered = alteredRows(
      { columns: await engine.describe(rows), rows },
      { rename: file.renamed ?? [], drop: [] },
    );
    parts.push(sql`FROM ${altered.rows}`);
  }
  return unionAll(parts);
}

async function readAsStored(engine: Engine, table: string, files: readonly BucketFile[]): Promise<Sql> {
  const locations = files.map(({ path }) => joinLocation(table, path));
  const paths = locations.map(await fetchOnce(engine, locations));
  const gone = paths.find((path) => !statSync(path, { throwIfNoEntry: false }));
  if (gone) throw new InputError(`The run's file ${gone} is gone. "vacuum" removes the files of old runs.`);
  return readParquet(paths);
}

/**
 * Keeps the files that still exist. Someone may have deleted old runs' folders by hand, and the vacuum of 0.1.0 deleted
 * them too.
 */
export async function stillStored<File extends { path: string }>(
  table: string,
  files: readonly File[],
): Promise<File[]> {
  const found = await mapRequests(files, ({ path }) => storageFor(table).stat(joinLocation(table, path)));
  return files.filter((_, at) => found[at]);
}
