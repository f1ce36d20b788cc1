// A job's history table: a Delta table of row versions, and the files that are stored beside it (see docs/reference/format.md).
// This is the only entry to the folder. The linter refuses an import of any other file in it.

// Finding and opening a job's table.
export { locationShape, tableLocation, tableOfJobFile, withStoresIn } from './locate';
export {
  type Base,
  baseOf,
  isJobTable,
  type JobTable,
  jobTableOf,
  keyOfTable,
  nextVersion,
  openJobTable,
  readRecords,
  recordAt,
  requireJobTable,
} from './job-table';
export { hasVectors } from './table-metadata';

// Versions: the record that each version stores, and finding a version by its export or its `as-of` time.
export {
  type BucketFile,
  entryOfExport,
  erasedListOf,
  type Origin,
  readRecord,
  recordedDefinition,
  type VersionEntry,
  versionOf,
  type VersionRecord,
} from './version-record';
export { exportAsOf, exportsAround, exportsUpTo, inTimeOrder, isStandingExport, newestAt } from './export-order';
export { lastCompletion } from './last-completion';

// Reading rows: by version, by valid time, and from the side files in `_past/`.
export {
  columnsAt,
  currentBytes,
  FILE_COLUMN,
  isAliveAt,
  isCurrentFile,
  POSITION_COLUMN,
  readAliveAt,
  readChangedAfter,
  readCurrentSince,
  readRowVersions,
  readSnapshotRows,
  readVersion,
} from './read-rows';
export {
  asKnownAt,
  IS_WITHDRAWN,
  isValidAt,
  readRowsAtStamp,
  stampAsOf,
  stampBefore,
  type VersionStamp,
} from './valid-time';
export { LOGGED_IN, readPastFiles, UNCHANGED_CELLS } from './past-files';

// Writing a version. A run reads and stages each bucket through `historyTable`, builds the record, and commits.
export { type HistoryTable, historyTable } from './history-table';
export { type FileListing, listCurrent, filesOfBucket, type TableView } from './bucket-rows';
export { type BucketWrite, changesRows, type StagedFiles } from './stage';
export { countByFlag, STARTS } from './row-versions';
export { REVISED } from './row-edits';
export { buildVersionRecord } from './build-record';
export { ownVersion, removeStaged } from './commit';
export { repairLatestChecksum } from './summarize';

// Columns: the user's, the SCD2 columns, and the names that queries use for their own.
export {
  alteredColumns,
  isReservedName,
  OVERWRITTEN,
  refuseReservedNames,
  SCD_COLUMNS,
  storedType,
  type TableColumn,
  withColumns,
  withType,
  workingName,
} from './table-columns';

// SQL for matching rows by their key, and the hash that assigns a key to a bucket.
export {
  isNullKey,
  type Key,
  keyColumns,
  keyIn,
  keyValues,
  namesOf,
  oneRowPerKey,
  sameKey,
  withKeysIn,
  withoutKeysIn,
} from './key';
export {
  ALL_KEYS,
  type Bucket,
  bucketIndex,
  bucketOfFile,
  canonicalText,
  contains,
  inBucket,
  MAX_BUCKETS,
} from './bucket';

// Files: their names, their kinds, and which of them are no longer in use.
export * from './layout';
export type { ErasureRule } from './file-kinds';
export {
  classifyPath,
  isStagingFile,
  listTableFiles,
  outlastsRun,
  type RunEnding,
  type TableFile,
} from './table-files';
export { type UnusedFile, unusedPastFiles, unusedTableFiles } from './unused-files';

// Erased keys, which the table knows only by their hashes.
export { hashColumn, type HashedKeys, hashKeys, isAmong, keyHash, readErased, secretOf } from './erased-keys';
export { stageErasure } from './stage-erasure';
export { readErasureNotices } from './erasure-notices';

// Alterations, which rename or drop columns in all of the history.
export { alteredRecord } from './altered-record';
export { alteredRows } from './altered-rows';
export { filesToAlter, stageAlteration } from './stage-alteration';

// A group's table, which records the version of each member job.
export {
  appendGroupVersion,
  assertAppendable,
  type GroupRecord,
  groupRecordAt,
  groupRecordOf,
  type GroupTable,
  groupVersionOf,
  openGroupTable,
  readGroupRecords,
} from './group-table';

// The fingerprints of the text that the current rows were read from.
export {
  type BucketFingerprints,
  FINGERPRINT_COLUMNS,
  type FingerprintCache,
  type FingerprintMethod,
  fingerprintPaths,
  readFingerprints,
  updateFingerprints,
  writeFingerprints,
} from './fingerprints';
