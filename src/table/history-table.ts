import type { Engine, Table } from '../sql/engine';
import { sql } from '../sql/sql';
import type { Bucket } from './bucket';
import { type FileListing, readBucket, type Reader, type Retype, snapshotOf, type TableView } from './bucket-rows';
import { type CommitResult, commitVersion } from './commit';
import { namesOf } from './key';
import { type BucketChangeSet, stageBucket, type StagedFiles } from './stage';
import type { VersionRecord } from './version-record';

/** A job's table at a run's base version. Rows have the user's columns alone, in the types of the run's schema. */
export interface HistoryTable {
  currentRows(bucket: Bucket): Promise<Table>;
  /** Every row version, current or closed. */
  history(bucket: Bucket): Promise<Table>;
  /** Writes a bucket's data files. They are no part of the table until a commit adds them. */
  stage(bucket: Bucket, changes: BucketChangeSet): Promise<{ staged: StagedFiles; files: number; rows: number }>;
  /** Makes the staged files the next version, or removes them if another run took it. `claim` may throw to prevent it. */
  commit(staged: readonly StagedFiles[], record: VersionRecord, claim: () => Promise<void>): Promise<CommitResult>;
}

export function historyTable(engine: Engine, view: TableView, retype: Retype): HistoryTable {
  const reader = { engine, view, retype };
  return {
    currentRows: (bucket) => readUserColumns(reader, bucket, view.current),
    history: async (bucket) => readUserColumns(reader, bucket, await snapshotOf(engine, view)),
    stage: (bucket, changes) => stageBucket(reader, bucket, changes),
    commit: (staged, record, claim) => commitVersion(engine, view, { staged, record, claim }),
  };
}

async function readUserColumns(reader: Reader, bucket: Bucket, listing: FileListing | undefined): Promise<Table> {
  const { columns } = reader.view.schema;
  return { columns, rows: sql`(SELECT ${namesOf(columns)} FROM ${await readBucket(reader, bucket, listing)})` };
}
