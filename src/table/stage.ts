import type { AddFile, CdcFile } from '../delta/actions';
import { renameFields } from '../delta/column-mapping';
import { writeDataFiles } from '../delta/write';
import type { ChangeCounts } from '../model/run';
import { id, sql, type Sql } from '../sql/sql';
import { type Bucket, bucketTags, contains } from './bucket';
import { narrowed, reachOf, readBucket, type Reader, rowsInFiles, snapshotOf, type TableView } from './bucket-rows';
import { nextVersion } from './job-table';
import { isCurrentFile } from './read-rows';
import { applyChangeSet } from './row-versions';
import { statsColumns } from './statistics';
import { SCD_COLUMNS, storedType } from './table-columns';

export const FEED_FOLDER = '_change_data';

const SMALL_FILE_BYTES = 8e6;
const MAX_SMALL_FILES = 16;

export interface BucketChangeSet {
  /** With the overwritten rows. */
  rows: Sql;
  counts: ChangeCounts;
  /** Of all the buckets. */
  total: ChangeCounts;
  asOf: string;
}

/** What one bucket adds to the commit. */
export interface StagedFiles {
  added: AddFile[];
  /** A file that several buckets share is listed by each. */
  replaced: AddFile[];
  feed: CdcFile[];
}

export function changesRows({ inserted, updated, deleted, overwritten }: ChangeCounts): boolean {
  return inserted + updated + deleted + overwritten > 0;
}

export async function stageBucket(
  reader: Reader,
  bucket: Bucket,
  { rows: changes, counts, total, asOf }: BucketChangeSet,
): Promise<{ staged: StagedFiles; files: number; rows: number }> {
  const { engine, view } = reader;
  const { job, base, current, key } = view;
  const { columns, retyped } = view.schema;
  const staged: StagedFiles = { added: [], replaced: [], feed: [] };
  if (!changesRows(total) && retyped.length === 0) return { staged, files: 0, rows: 0 };

  const options = { tags: bucketTags(bucket), statsColumns: statsColumns(job, columns, current?.metadata) };
  const add = async (isCurrent: boolean, rows: Sql): Promise<void> => {
    const place = placeOf(isCurrent);
    staged.added.push(...(await writeDataFiles(engine, job.table, asStored(view, rows), { ...place, ...options })));
  };
  const feed = async (isCurrent: boolean, rows: Sql): Promise<void> => {
    const { prefix, partitionValues } = placeOf(isCurrent);
    const place = { prefix: `${FEED_FOLDER}/${prefix}`, partitionValues, statsColumns: [] };
    const files = await writeDataFiles(engine, job.table, asStored(view, rows, '_change_type'), place);
    staged.feed.push(...files.map(({ path, size }) => ({ path, partitionValues, size, dataChange: false as const })));
  };

  const tables = { current: await readBucket(reader, bucket, current), changes, columns };
  const versions = await applyChangeSet(engine, tables, key.columns, { version: nextVersion(base), asOf });
  const closes = counts.updated + counts.deleted > 0;
  staged.replaced = filesToReplace(view, bucket, versions.touchedFiles);
  await add(
    true,
    versions.current(await readBucket(reader, bucket, current && { ...current, files: staged.replaced })),
  );
  if (closes) await add(false, versions.closed);

  const history = retyped.length > 0 && narrowed(view, bucket, await snapshotOf(engine, view));
  if (history) {
    const files = history.files.filter((file) => !isCurrentFile(file));
    await add(false, await readBucket(reader, bucket, { ...history, files }));
    staged.replaced.push(...files);
  }
  // Without these, a reader takes every added file for inserts, which is true only of the first commit.
  if (base && changesRows(counts)) {
    await feed(true, versions.feed.current);
    if (closes) await feed(false, versions.feed.closed);
  }
  return { staged, files: staged.added.length, rows: rowsInFiles(staged.added) };
}

/** Every bucket replaces a file that it shares with others, since none of them knows whether another must. */
function filesToReplace(view: TableView, bucket: Bucket, touched: readonly string[]): AddFile[] {
  const files = narrowed(view, bucket, view.current)?.files ?? [];
  if (view.schema.retyped.length > 0) return files;
  const isSmall = (file: AddFile): boolean => file.size < SMALL_FILE_BYTES;
  const folds = files.filter(isSmall).length > MAX_SMALL_FILES;
  return files.filter(
    (file) => touched.includes(file.path) || !contains(bucket, reachOf(view, file)) || (folds && isSmall(file)),
  );
}

function placeOf(isCurrent: boolean): { prefix: string; partitionValues: AddFile['partitionValues'] } {
  return { prefix: `_is_current=${isCurrent}`, partitionValues: { _is_current: String(isCurrent) } };
}

/** `rows` has the user's columns, under the user's names, the SCD2 columns, and `more`. */
function asStored({ schema }: TableView, rows: Sql, ...more: string[]): Sql {
  const own = schema.columns.map(
    (column) => sql`${renameFields(id(column.name), column.type, storedType(column))} AS ${id(column.stored)}`,
  );
  return sql`SELECT ${own}, ${[...SCD_COLUMNS.map(({ name }) => name), ...more].map((name) => id(name))} FROM ${rows}`;
}
