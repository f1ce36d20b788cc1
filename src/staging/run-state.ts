import type { Baseline, CheckResult } from '../model/check-result';
import type { ClusterSummary } from '../model/clusters';
import type { Column, ColumnSpelling } from '../model/data-type';
import type { Habit, Pin } from '../model/dataset';
import type { Job } from '../model/job';
import type { ChangeCounts, RowCounts, RunRequest } from '../model/run';
import type { Evolution } from '../scd2/evolve-columns';
import type { Snapshot } from '../delta/actions';
import type { BucketFile, Origin, VersionRecord } from '../table/version-record';

// A run in flight is stored as these, so a later release must still read them. Add fields; change none.

/** One part of a dataset as Parquet: its columns and `UNREAD`. */
export interface StagedPart {
  columns: Column[];
  /** The columns whose type was found from their text. */
  inferred: string[];
  /** Those too whose text was read in the table's type. */
  untyped: string[];
  declared: string[];
  habits: Habit[];
  spellings?: ColumnSpelling[];
  /** How many rows may lie hidden between stray quotes. */
  hiddenRows?: number;
  warnings: string[];
  files: BucketFile[];
}

/** The source or the target on its way into the run's folder. */
export interface Staging {
  /** One for each part. */
  pins: Pin[];
  /** Null until that part is loaded. */
  parts: (StagedPart | null)[];
  /** Types that one part has to take from the others. */
  imposed: Column[];
}

/** What the run's columns turned out to be. */
export interface Shape extends Evolution {
  /** The export's columns, spelled and typed as in the table. */
  exported: Column[];
  /** The target's columns, under the source's names. */
  target?: Column[];
}

/** What the checks made of one bucket. */
export interface CheckedBucket {
  rows: RowCounts;
  unreadableKeys: number;
  /** The duplicates that are older than the stored row. */
  outdated?: number;
  /** The keys that were in quarantine and are now accepted. */
  released?: BucketFile;
  /** The keys that needed a closer look, and those of their rows that stand. */
  suspects?: { keys: BucketFile; survivors: BucketFile };
  quarantine: BucketFile;
  withheldKeys: BucketFile[];
}

/** One bucket's changes against one table. */
export interface BucketChanges {
  counts: ChangeCounts;
  targetRows: number;
  /** The unchanged rows that are older than the row of the job's `target`. */
  outdated?: number;
  /** How many updates changed each column. */
  byColumn: [column: string, updates: number][];
  changes: BucketFile;
  overwritten?: BucketFile;
}

export interface ComputedBucket {
  /** Against the job's own table. */
  own: BucketChanges;
  target?: BucketChanges;
}

/** All that a run's steps have settled so far. Each step that joins the work of others stores a new one. */
export interface RunState {
  request: RunRequest;
  job: Job;
  startedAt: string;
  asOf: string;
  exportId: string;
  origin?: Origin;
  /** The version that the changes are against. `version` is the log's, which another engine may have moved on. */
  base?: { tableId: string; version: number; record: VersionRecord };
  /** Newest first. */
  baselines: Baseline[];
  /** Why a partial export is refused once it is staged. */
  staleReason?: string;
  /** Set when a replay puts an export on top of newer ones. */
  lateReason?: string;
  buckets: number;
  source: Staging;
  target?: Staging;
  references: Record<string, { pin: Pin; staged?: StagedPart }>;
  /** The base version, with only the files of its current rows. */
  current?: Snapshot;
  warnings: string[];

  shape?: Shape;
  checked?: { buckets: CheckedBucket[]; results: CheckResult[]; baseline: Baseline; scope?: BucketFile };
  computed?: { buckets: ComputedBucket[]; clusters?: ClusterSummary };
  /** The version that holds the export. */
  committed?: VersionRecord;
  /** For a duplicate, where it is known. */
  contentDiffers?: boolean;
}

const NO_ROWS: RowCounts = { loaded: 0, accepted: 0, quarantined: 0, duplicates: 0 };
const NO_CHANGES: ChangeCounts = {
  inserted: 0,
  updated: 0,
  deleted: 0,
  unchanged: 0,
  withheld: 0,
  overwritten: 0,
};

/** Adds up the buckets' counts. */
export function total<Counts extends object>(zero: Counts, all: readonly Counts[]): Counts {
  const sum: Record<string, number> = { ...(zero as Record<string, number>) };
  for (const counts of all) {
    for (const [name, count] of Object.entries(counts)) sum[name] = (sum[name] ?? 0) + (count as number);
  }
  return sum as Counts;
}

export function rowCounts(state: RunState): RowCounts {
  return total(NO_ROWS, state.checked?.buckets.map(({ rows }) => rows) ?? []);
}

/** The changes that a run reports: against the target, or else against the job's own table. */
export function reportedChanges(state: RunState): BucketChanges[] {
  return state.computed?.buckets.map(({ own, target }) => target ?? own) ?? [];
}

export function recordedChanges(state: RunState): BucketChanges[] {
  return state.computed?.buckets.map(({ own }) => own) ?? [];
}

export function changeCounts(buckets: readonly BucketChanges[]): ChangeCounts {
  return total(
    NO_CHANGES,
    buckets.map(({ counts }) => counts),
  );
}

export function changesRows({ inserted, updated, deleted, overwritten }: ChangeCounts): boolean {
  return inserted + updated + deleted + overwritten > 0;
}

/** The files of a change set, with its overwritten rows. */
export function changeFiles(buckets: readonly BucketChanges[]): BucketFile[] {
  return buckets.flatMap(({ changes, overwritten }) => (overwritten ? [changes, overwritten] : [changes]));
}

export function nextVersion({ base }: RunState): number {
  return (base?.version ?? -1) + 1;
}
