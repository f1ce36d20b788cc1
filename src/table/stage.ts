// Writes one bucket's data files, deletion vectors and change feed for the next version. A bucket is a range of the
// key's hash. The files are only "staged": they are not part of the table until a commit adds them.
import type { AddFile, CdcFile } from '../delta/actions';
import { renameFields } from '../delta/column-mapping';
import { rowsInFiles } from '../delta/deletion-vectors';
import { writeDataFiles } from '../delta/write';
import type { ChangeCounts } from '../model/run';
import { sideBySide } from '../sql/side-by-side';
import { id, sql, type Sql } from '../sql/sql';
import { type Bucket, bucketTags } from './bucket';
import {
  type FileListing,
  filesOfBucket,
  bucketOwnsFile,
  readBucket,
  type Reader,
  snapshotOf,
  type TableView,
} from './bucket-rows';
import { planFiles } from './compaction';
import type { BucketFingerprints } from './fingerprints';
import { nextVersion } from './job-table';
import { FEED_FOLDER, FIRST_LOAD_FOLDER, PARTITION_PREFIX } from './layout';
import { markRows } from './mark-rows';
import { isCurrentFile } from './read-rows';
import { applyEdits } from './row-edits';
import { applyChangeSet, type PartitionChanges, type RowVersionChanges } from './row-versions';
import { type BucketEffects, type StagedPast, stagePastFiles } from './stage-past';
import { statsColumns } from './statistics';
import { SCD_COLUMNS, storedType } from './table-columns';
import { hasVectors } from './table-metadata';

/** What a version does to one bucket. */
export interface BucketWrite extends BucketEffects {
  /** Whether a row changes in any bucket. */
  changesTable: boolean;
}

/** What one bucket adds to the commit. */
export interface StagedFiles {
  /** The new data files. */
  added: AddFile[];
  /** The data files that the commit removes. A file that several buckets share is listed by each of them. */
  replaced: AddFile[];
  /** Files that are also in `replaced`, and are added again with a new deletion vector. */
  marked: AddFile[];
  /** The files of Delta's change feed. */
  feed: CdcFile[];
  /** The side files in `_past/` that are added and replaced. */
  past: StagedPast;
  /** The bucket's fingerprints after this version. Some of their files may be those of the version before. */
  fingerprints?: BucketFingerprints;
}

export function changesRows({ inserted, updated, deleted, overwritten }: ChangeCounts): boolean {
  return inserted + updated + deleted + overwritten > 0;
}

export async function stageBucket(
  reader: Reader,
  bucket: Bucket,
  write: BucketWrite,
): Promise<{ staged: StagedFiles; files: number; rows: number }> {
  const { job, current, schema } = reader.view;
  const dropsVectors = !job.deletionVectors && hasVectors(current?.metadata);
  const rewrites = write.changesTable || schema.retyped.length > 0 || dropsVectors || current?.hasOutdatedVectors;
  const data = rewrites ? await stageRows(reader, bucket, write) : { added: [], replaced: [], marked: [], feed: [] };
  const staged = { ...data, past: await stagePastFiles(reader, bucket, write) };
  return { staged, files: staged.added.length, rows: rowsInFiles(staged.added) };
}

async function stageRows(reader: Reader, bucket: Bucket, write: BucketWrite): Promise<Omit<StagedFiles, 'past'>> {
  const { rows, overwrite = [] } = write;
  const { engine, view } = reader;
  const { base, current, key } = view;
  const { columns, retyped } = view.schema;
  const rowChanges =
    'edits' in rows
      ? await applyEdits(engine, rows.edits, columns, key)
      : await applyChangeSet(
          engine,
          {
            current: rows.matchedRows ?? (await readBucket(reader, bucket, current, { positions: true })),
            changes: rows.changes,
            columns,
            overwrite,
          },
          key.columns,
          nextVersion(base),
        );
  // A change set only appends to the closed rows, so the only closed files it needs are the small ones that it may
  // merge.
  const mergeable = current?.smallClosed?.filter((file) => bucketOwnsFile(view, bucket, file)) ?? [];
  const listing = filesOfBucket(
    view,
    bucket,
    'edits' in rows || retyped.length > 0
      ? await snapshotOf(engine, view)
      : current && { ...current, files: [...current.files, ...mergeable] },
  );
  const version = { reader, bucket, listing, rowChanges };
  const currentPlan = await planPartition(version, true);
  const closedPlan = await planPartition(version, false);
  const [currentFiles, marked, currentFeed, closedFiles, closedFeed] = await sideBySide(
    engine,
    { rows: rowChanges.current.feedRows + rowChanges.closed.feedRows, columns: columns.length },
    () => writeRows(version, currentPlan),
    () => writeVectors(version, currentPlan),
    () => writeFeed(version, currentPlan),
    () => writeRows(version, closedPlan),
    () => writeFeed(version, closedPlan),
  );
  return {
    added: [...currentFiles, ...closedFiles],
    replaced: [...currentPlan.rewritten, ...currentPlan.marked, ...closedPlan.rewritten],
    marked,
    feed: [...currentFeed, ...closedFeed],
  };
}

/** The next version of one bucket. */
interface BucketVersion {
  reader: Reader;
  bucket: Bucket;
  /** The bucket's files that the version may replace. Undefined before the first version. */
  listing: FileListing | undefined;
  rowChanges: RowVersionChanges;
}

/** What a version does to the bucket's current rows, or to its closed ones. */
interface PartitionPlan {
  isCurrent: boolean;
  changes: PartitionChanges;
  /** The files whose remaining rows are written again. */
  rewritten: AddFile[];
  /** The files that get a new deletion vector. Only files of current rows do. */
  marked: AddFile[];
}

async function planPartition(version: BucketVersion, isCurrent: boolean): Promise<PartitionPlan> {
  const { reader, bucket, listing, rowChanges } = version;
  const changes = isCurrent ? rowChanges.current : rowChanges.closed;
  const files = listing?.files.filter((file) => isCurrentFile(file) === isCurrent) ?? [];
  const { rewritten, marked } = await planFiles(reader, bucket, files, rowChanges.rowsLost);
  return { isCurrent, changes, rewritten, marked };
}

async function writeRows(version: BucketVersion, plan: PartitionPlan): Promise<AddFile[]> {
  const { reader, bucket, listing, rowChanges } = version;
  const { engine, view } = reader;
  const { isCurrent, changes, rewritten } = plan;
  if (rewritten.length + changes.feedRows === 0) return [];
  // A file that loses all of its rows need not be read.
  const files = rewritten.filter((file) => rowChanges.rowsLost.get(file.path) !== rowsInFiles([file]));
  const rows = changes.rows(await readBucket(reader, bucket, listing && { ...listing, files }));
  const { prefix, partitionValues } = partitionOf(isCurrent);
  return writeDataFiles(engine, view.job.table, asStored(view, rows), {
    prefix: isCurrent && !view.base ? `${prefix}/${FIRST_LOAD_FOLDER}` : prefix,
    partitionValues,
    tags: bucketTags(bucket),
    statsColumns: statsColumns(view.job, view.schema.columns, view.current?.metadata),
    oneRowGroup: isCurrent && view.job.deletionVectors,
    expectedRows: rowsInFiles(files) + changes.feedRows,
  });
}

async function writeVectors(version: BucketVersion, { marked }: PartitionPlan): Promise<AddFile[]> {
  const { reader, bucket, listing, rowChanges } = version;
  if (marked.length === 0) return [];
  const stored = (): Promise<Sql> =>
    readBucket(reader, bucket, listing && { ...listing, files: marked }, { positions: true });
  return markRows(reader, marked, await rowChanges.places(stored), rowChanges.rowsLost);
}

async function writeFeed({ reader }: BucketVersion, plan: PartitionPlan): Promise<CdcFile[]> {
  const { engine, view } = reader;
  // Without change feed files, readers treat every added row as an insert. That is right only for the first commit.
  if (!view.base || plan.changes.feedRows === 0) return [];
  const { prefix, partitionValues } = partitionOf(plan.isCurrent);
  const place = { prefix: `${FEED_FOLDER}/${prefix}`, partitionValues, statsColumns: [] };
  const files = await writeDataFiles(engine, view.job.table, asStored(view, plan.changes.feed, '_change_type'), place);
  return files.map(({ path, size }) => ({ path, partitionValues, size, dataChange: false }));
}

/** The folder and partition values for current or for closed rows. */
export function partitionOf(isCurrent: boolean): { prefix: string; partitionValues: AddFile['partitionValues'] } {
  return { prefix: `${PARTITION_PREFIX}${isCurrent}`, partitionValues: { _is_current: String(isCurrent) } };
}

/**
 * Renames the user's columns to their stored names. `rows` must also have the SCD2 columns and the columns in `more`.
 */
export function asStored({ schema }: Pick<TableView, 'schema'>, rows: Sql, ...more: string[]): Sql {
  const storedValues = schema.columns.map(
    (column) => sql`${renameFields(id(column.name), column.type, storedType(column))} AS ${id(column.stored)}`,
  );
  return sql`SELECT ${storedValues}, ${[...SCD_COLUMNS.map(({ name }) => name), ...more].map((name) => id(name))} FROM ${rows}`;
}
