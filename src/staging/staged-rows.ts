// Reads the rows that a run has staged, and the stored rows that they are compared with. A bucket is the rows whose
// keys fall in one range of hashes.
import { borrowedCount, borrowedForBucket, type BorrowedRows } from '../datasets/borrowed-rows';
import { columnFinder } from '../model/columns';
import { type Column, TEXT } from '../model/data-type';
import { UNREAD } from '../model/dataset';
import { deletesAbsentKeys } from '../model/export-kind';
import { targetName } from '../scd2/change-rules';
import { asInserts } from '../scd2/change-set';
import { marksDelete } from '../scd2/delete-marker';
import { rowIdentityOf, withIdentity } from '../scd2/own-time';
import { retyped } from '../scd2/retype';
import { withoutTruncates } from '../scd2/truncate-marker';
import type { Engine, Table } from '../sql/engine';
import { id, sql, type Sql, unionAll } from '../sql/sql';
import { cast, noRows, nullOf } from '../sql/types';
import {
  ALL_KEYS,
  type Bucket,
  type BucketFile,
  contains,
  erasedListOf,
  type HistoryTable,
  historyTable,
  type Key,
  namesOf,
  OVERWRITTEN,
  type TableView,
  withoutKeysIn,
} from '../table';
import { readBucketFiles, rowsIn } from './bucket-files';
import { readExportInPlace } from './export-rows';
import { changeFilesIn } from './run-facts';
import type { BucketChanges, CheckedBucket, CheckedRun, LoadedRun, StagedDataset } from './run-state';
import { readStandIns } from './stand-in-rows';
import { isErased, SUPPRESSED } from './suppression';

/** With more keys than this, few files can be skipped, and testing the keys against each file's bounds takes long. */
const MOST_ROWS_OF_SMALL_EXTRACT = 100_000;

/** Opens the job's table as this run sees it. With `keys`, reads may skip files that cannot hold those keys. */
export function tableOf(engine: Engine, run: TableView & { sensitive?: string[] }, keys?: Sql): HistoryTable {
  // The Delta log must not get the minimum and maximum of a sensitive column, even one that the job no longer lists.
  const job = { ...run.job, sensitive: run.sensitive ?? run.job.sensitive };
  return historyTable(engine, { ...run, job }, (stored, columns) => retyped(stored, columns, run.job.source), keys);
}

/**
 * The key columns of a small partial export, in which a missing key is not a delete. Only the stored rows of these keys
 * matter then. Undefined for any other export.
 */
export async function keysOfSmallExtract(
  engine: Engine,
  run: LoadedRun & Pick<CheckedRun, 'truncates'>,
): Promise<Sql | undefined> {
  const rows = rowsInDataset(run.source);
  if (deletesAbsentKeys(run.job) || run.truncates || !run.base || rows > MOST_ROWS_OF_SMALL_EXTRACT) return undefined;
  return sql`(SELECT ${namesOf(run.key.columns)} FROM ${(await readStaged(engine, run, run.source)).rows})`;
}

/** Opens the table for reading only the rows of the export's keys. Rows of other keys may be left out. */
export async function tableForExport(engine: Engine, run: LoadedRun): Promise<HistoryTable> {
  return tableOf(engine, run, await keysOfSmallExtract(engine, run));
}

/** Whether the table has later exports, so that this one is compared with the rows that were valid at its time. */
export function hasLaterExports({ timing }: LoadedRun): boolean {
  return timing.kind === 'past' && timing.later.length > 0;
}

/** The stored rows that the export is compared with. */
export function comparedRows(engine: Engine, run: LoadedRun, bucket: Bucket): Promise<Table> {
  const table = tableOf(engine, run);
  return hasLaterExports(run) ? table.rowsValidAt(bucket, run.asOf) : table.currentRows(bucket);
}

export function rowsInDataset({ layouts, borrowed }: StagedDataset): number {
  return rowsIn(layouts.flatMap(({ files }) => files)) + borrowedCount(borrowed);
}

/** The dataset with only the files of one bucket. */
export function datasetForBucket(dataset: StagedDataset, bucket: Bucket): StagedDataset {
  const filesOfBucket = (files: BucketFile[]): BucketFile[] => files.filter((file) => contains(bucket, file.bucket));
  return {
    ...dataset,
    layouts: dataset.layouts.map(({ columns, files }) => ({ columns, files: filesOfBucket(files) })),
    borrowed: dataset.borrowed && borrowedForBucket(dataset.borrowed, bucket),
  };
}

/**
 * Reads a staged dataset's files, with the column `UNREAD`, which says why a row could not be parsed. `nameIn` gives
 * the name that a column has in the files.
 */
export async function readStagedFiles(
  engine: Engine,
  table: string,
  { columns, layouts }: StagedDataset,
  nameIn = (name: string): string => name,
): Promise<Table> {
  const queries: Sql[] = [];
  for (const layout of layouts.filter(({ files }) => files.length > 0)) {
    const findInFiles = columnFinder(layout.columns);
    const values = columns.map(({ name, type }) => {
      const fileColumn = findInFiles(nameIn(name));
      return sql`${fileColumn ? cast(id('part', fileColumn.name), fileColumn.type, type) : nullOf(type)} AS ${id(name)}`;
    });
    queries.push(sql`SELECT ${values}, ${id(UNREAD)} FROM ${await readBucketFiles(engine, table, layout.files)} part`);
  }
  const rows = queries.length > 0 ? unionAll(queries) : noRows([...columns, { name: UNREAD, type: TEXT }]);
  return { columns, rows };
}

function readBorrowed(engine: Engine, run: LoadedRun, borrowed: BorrowedRows, columns: Column[]): Promise<Sql> {
  if (borrowed.kind === 'export') return readExportInPlace(engine, run, borrowed, columns);
  return readStandIns(engine, { run, table: tableOf(engine, run) }, borrowed, columns);
}

/** Reads a dataset that a history run has staged, without the rows of erased keys. */
export async function readStaged(
  engine: Engine,
  run: LoadedRun,
  dataset: StagedDataset,
  nameIn?: (name: string) => string,
): Promise<Table> {
  const { columns, rows: ownRows } = await readStagedFiles(engine, run.job.table, dataset, nameIn);
  const borrowedRows = dataset.borrowed && (await readBorrowed(engine, run, dataset.borrowed, columns));
  const rows = borrowedRows ? unionAll([sql`FROM ${ownRows}`, borrowedRows]) : ownRows;
  if (!erasedListOf(run.base?.record)) return { columns, rows };
  const erased = (dataset.unsifted && (await isErased(engine, run, run.key.columns))) ?? false;
  return { columns, rows: sql`(FROM ${rows} WHERE ${id(UNREAD)} IS DISTINCT FROM ${SUPPRESSED} AND NOT ${erased})` };
}

/** The job's `target`, under the source's names. */
export async function readTarget(engine: Engine, run: LoadedRun, target: StagedDataset): Promise<Table> {
  const { columns, rows } = await readStaged(engine, run, target, (name) => targetName(run.job.compare, name));
  return { columns, rows: sql`(SELECT ${namesOf(columns)} FROM ${rows})` };
}

/** A condition that holds for the export's rows that delete their key. Undefined if the export has no delete marker. */
export function isDeleteMarker({ job, source }: LoadedRun, alias?: string): Sql | undefined {
  return marksDelete(job, source.columns, alias);
}

/** The quarantined rows that have a usable key. Their keys are withheld: the stored rows stay as they are. */
export function withheldRows(quarantine: Sql): Sql {
  return sql`(FROM ${quarantine} WHERE _withheld_nights IS NOT NULL)`;
}

/**
 * Reads one bucket of the export after its checks. `exported` has one row for each key or event that is accepted or
 * marked as deleted. `quarantined` has the quarantined rows with a usable key, and is undefined if the bucket
 * quarantined nothing.
 */
export async function readChecked(
  engine: Engine,
  run: LoadedRun,
  { suspects, quarantine }: CheckedBucket,
): Promise<{ exported: Table; quarantined?: Sql }> {
  const read = (file: BucketFile): Promise<Sql> => readBucketFiles(engine, run.job.table, [file]);
  const staged = await readStaged(engine, run, datasetForBucket(run.source, quarantine.bucket));
  const { columns, rows } = withoutTruncates(run.job, staged, run.startedAt);
  const identity = rowIdentityOf(run.job, run.key);
  const identified = (some: Sql): Sql => withIdentity(run.job, { columns, rows: some }).rows;
  // `suspects` lists the keys that were null or repeated. Their staged rows are replaced by those that the check kept.
  const parts = suspects
    ? [withoutKeysIn(identified(rows), await read(suspects.keys), identity), await read(suspects.survivors)]
    : [rows];
  const kept = unionAll(parts.map((part) => sql`SELECT ${namesOf(columns)} FROM ${part}`));
  const quarantined = quarantine.rows > 0 ? withheldRows(await read(quarantine)) : undefined;
  const accepted = withoutKeysIn(identified(kept), quarantined && identified(quarantined), identity);
  return { exported: { columns, rows: sql`(SELECT ${namesOf(columns)} FROM ${accepted})` }, quarantined };
}

/** The stored rows as they will be once these changes are applied. */
export async function rowsAfter(engine: Engine, run: LoadedRun, changed: readonly BucketChanges[]): Promise<Table> {
  return withChanges(await comparedRows(engine, run, ALL_KEYS), await readChanges(engine, run, changed), run.key);
}

/** Applies a change set to the rows. */
export function withChanges({ columns, rows }: Table, changes: Sql, key: Key): Table {
  const parts = [withoutKeysIn(rows, changes, key), sql`(FROM ${changes} WHERE _etl_flag <> 'D')`];
  return { columns, rows: unionAll(parts.map((part) => sql`SELECT ${namesOf(columns)} FROM ${part}`)) };
}

/**
 * Reads a change set, together with the rows in which only `overwrite` (SCD Type 1) columns changed. Each row has the
 * table's columns, `_etl_flag`, `_changed_columns` and the old values in `_before`.
 */
export async function readChanges(engine: Engine, run: LoadedRun, buckets: readonly BucketChanges[]): Promise<Sql> {
  const read = (files: BucketFile[]): Promise<Sql> => readBucketFiles(engine, run.job.table, files);
  const parts: Sql[] = [];
  const files = changeFilesIn(buckets);
  if (files.length > 0) parts.push(sql`FROM ${await read(files)}`);
  const overwritten = buckets.flatMap((bucket) => bucket.overwritten ?? []);
  if (overwritten.length > 0) parts.push(sql`FROM ${await read(overwritten)} WHERE _etl_flag = ${OVERWRITTEN}`);
  const { columns } = run.schema;
  for (const { changes } of buckets) {
    if (!('acceptedIn' in changes)) continue;
    const { exported } = await readChecked(engine, run, changes.acceptedIn);
    parts.push(sql`FROM ${asInserts({ columns, rows: retyped(exported, columns) })}`);
  }
  return unionAll(parts);
}
