// The inputs and results of a run's steps. A run loads a dataset in parts (slices that one activity reads), and then
// works on buckets (ranges of the key's hash). A guard is a limit on a whole run, beyond which the run is held for
// approval.
import type { GroupCommit, GroupPlan } from './group';
import type { ChangeCounts, Decision, RowCounts, RunFailure, RunRequest, RunResult, Version } from './run';
import type { VacuumRequest, VacuumResult } from './vacuum';
import type { JoinInput, RunRef } from './run-ref';

export type { JoinInput, RunRef };

/** Points to some rows of a run, for `readRows`. It holds no cell value, so it can go into a payload. */
export interface RowsRef {
  /** Which rows: all that were loaded, those that were set aside as bad, or the change set. */
  rows: 'staged' | 'quarantined' | 'changed';
  /** The location of the job's table. */
  table: string;
  runId: string;
  /** The name of the run's state file, as in `RunRef`. */
  state: string;
}

/** What one part or bucket produced: the name of a file in the run's folder, and counts to show. */
export interface Manifest {
  name: string;
  counts: Record<string, number>;
}

/**
 * The steps that work on one part or bucket, each with the step that joins their manifests. `writeFiles` and `commit`
 * are left out on purpose: a retry of the two together would write the files again after their version was committed.
 */
export const JOINING_STEPS = {
  loadSource: 'settleColumns',
  check: 'judgeChecks',
  computeChanges: 'judgeGuards',
} as const;

/** What a step in `JOINING_STEPS` takes besides its part or bucket. */
export interface JoinRequest {
  /** No other step runs beside this one, so its activity may run the joining step too, which saves a round trip. */
  thenJoin?: boolean;
}

export interface JoinedManifest<Joined extends Stage> extends Manifest {
  /** The result of the joining step, if the activity ran it. If absent, the workflow must run that step itself. */
  joined?: Joined;
}

/** How a run ends, or pauses. */
export interface Outcome {
  status: RunResult['status'];
  reasons?: string[];
  decision?: Decision;
  expiresAt?: string;
  /** What came of publishing, which a run does just before its report. */
  published?: RunResult['published'];
  warnings?: string[];
}

/**
 * What a step for the whole run (not for one part or bucket) returns. With an `outcome`, only the report is left to do.
 */
export interface Stage {
  run: RunRef;
  outcome?: Outcome;
}

export interface Prepared extends Stage {
  /** The location of the job's table, without secrets. */
  table: string;
  asOf: string;
  exportId: string;
  /** Whether the export has every key, and so may take the place of an older one that is held. */
  complete: boolean;
  /**
   * The numbers of the parts to load, each on any worker. The target is a second dataset, which some jobs compare the
   * export with.
   */
  sourceParts: number[];
  targetParts: number[];
  /** Whether the job has references: datasets in which checks look up values. */
  hasReferences: boolean;
  /** The number of buckets. */
  buckets: number;
  approvalTimeoutMs: number;
  /** For a group, whose jobs do the work. */
  group?: GroupPlan;
}

/** The result of choosing one type for each column, once all parts are loaded. */
export interface SettledColumns extends Stage {
  /** Parts to load again, because another part showed that a column is text. */
  sourceParts: number[];
  targetParts: number[];
  /** How many of the export's rows have been loaded into the run's folder. */
  loaded: number;
}

export interface Checked extends Stage {
  rows: RowCounts;
}

/** The result of evaluating the guards against the run's changes. */
export interface Judged extends Stage, Pick<RunResult, 'outOfOrder' | 'past'> {
  changes: ChangeCounts;
  /** Why a person must approve. Empty when no guard trips. */
  holdReasons: string[];
  /** Whether the run must also write its changes to the target, which is a database table. */
  appliesToTarget: boolean;
  /** For a comparison that has found differences: how long to wait before `recheck`. */
  recheckMs?: number;
  /**
   * The run deletes keys that were missing from a live database, so after a hold `recheck` must confirm that they still
   * are.
   */
  rechecksDeletes?: boolean;
}

/** A run that is held for approval, as read from the store. */
export interface HeldRun extends Pick<RunResult, 'reasons' | 'changes' | 'expiresAt'> {
  run: RunRef;
  request: RunRequest;
  /** Whether the table's latest version is still the one that the changes are against. */
  sameBase: boolean;
}

export interface PrepareInput {
  request: RunRequest;
  /** An earlier attempt of this run, whose loaded export is reused because the run has to be computed again. */
  again?: RunRef;
  /** The id of another run of the job that is held for approval, if there is one. */
  ahead?: string;
}

export interface PartInput {
  run: RunRef;
  part: number;
}

export interface BucketInput {
  run: RunRef;
  bucket: number;
}

/** The steps of a run. Each is safe to repeat, and can run on any worker that has the job and reaches the store. */
export interface RunSteps {
  /**
   * Records which files and versions the export, the references and the table consist of, and the job's settings, so
   * that every later step reads the same data.
   */
  prepare(input: PrepareInput): Promise<Prepared>;
  loadSource(input: PartInput & JoinRequest): Promise<JoinedManifest<SettledColumns>>;
  loadTarget(input: PartInput): Promise<Manifest>;
  loadReferences(input: { run: RunRef }): Promise<Manifest>;
  /** Chooses one type for each column, from what all the parts have found. */
  settleColumns(input: JoinInput): Promise<SettledColumns>;
  check(input: BucketInput & JoinRequest): Promise<JoinedManifest<Checked>>;
  /** Combines the buckets' check results, and decides whether the export is rejected as a whole. */
  judgeChecks(input: JoinInput): Promise<Checked>;
  computeChanges(input: BucketInput & JoinRequest): Promise<JoinedManifest<Judged>>;
  /** Combines the buckets' changes, and evaluates the guards. */
  judgeGuards(input: JoinInput): Promise<Judged>;
  /** Reads the keys that differ once more, and evaluates the differences that remain. */
  recheck(input: { run: RunRef }): Promise<Judged>;
  /** `conflict`: the target's rows changed since they were read. */
  applyToTarget(input: { run: RunRef }): Promise<{ conflict: boolean }>;
  writeFiles(input: BucketInput): Promise<Manifest>;
  /** Commits the version. No `outcome` means that another writer committed first. */
  commit(input: JoinInput & { decision?: Decision }): Promise<Stage>;
  /**
   * Imports an existing SCD2 table as the first version. It replaces all the steps between `prepare` and `report`. No
   * `outcome` means that another writer committed first.
   */
  adopt(input: { run: RunRef }): Promise<Stage>;
  /**
   * Removes keys from all history, and finishes only when no file holds them. Like `adopt`, it replaces the steps
   * between `prepare` and `report`.
   */
  erase(input: { run: RunRef }): Promise<Stage>;
  /** Takes one version's export back. It too replaces the steps between `prepare` and `report`. */
  revert(input: { run: RunRef }): Promise<Stage>;
  /** Renames or drops columns in all history. Like `adopt`, it replaces the steps between `prepare` and `report`. */
  alter(input: { run: RunRef }): Promise<Stage>;
  /** Decides that a group is committed, and commits its jobs and then its own version. */
  commitGroup(input: GroupCommit): Promise<Stage>;
  /**
   * Writes the result, the report and the ledger (Parquet files about runs, for BI tools), and removes the run's
   * working files unless it may still need them.
   */
  report(input: { run: RunRef; outcome: Outcome }): Promise<RunResult>;
}

/** Steps that are not part of a run's normal sequence. */
export interface UpkeepSteps {
  /** Records a failed or cancelled run and removes its files. If its commit had landed, returns that result instead. */
  abandon(input: { failure: RunFailure; run?: RunRef }): Promise<RunResult | RunFailure>;
  readHeldRun(input: { job: string; runId: string }): Promise<HeldRun>;
  /** The latest versions, oldest first, from the table itself. */
  listVersions(input: { job: string; last: number }): Promise<Version[]>;
  vacuum(input: VacuumRequest): Promise<VacuumResult>;
}
