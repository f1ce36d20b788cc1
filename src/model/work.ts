// What is sent to, and reported by, a job's dataset workflow: the one workflow that queues the job's runs and keeps
// track of a run that is held for approval.
import type { PublishOutcome } from './publishing';
import type { Decision, RunFailure, RunRequest, RunResult, Version } from './run';
import type { VacuumRequest, VacuumResult } from './vacuum';

/** The export to reconcile. */
export interface ExportInput {
  /** The name of a job that the worker has registered. */
  job: string;
  /**
   * A dataset to read in place of the job's source, with that source's options. It is taken literally: `${VAR}` is not
   * resolved.
   */
  source?: string;
  /**
   * The time that the export describes. Default: the date in its path if the job has `as-of-from`, or else the newest
   * modification time of its files.
   */
  asOf?: string;
  /**
   * Identifies the export. Default: derived from the files' paths, sizes and modification times, so that repeats give
   * one version.
   */
  exportId?: string;
  /** Places an export that is older than the latest in the past, as the job's `out-of-order: accept` would. */
  outOfOrder?: boolean;
  /** Approves in advance: a guard that trips gives a warning, and does not hold the run. */
  approve?: boolean;
  /** Computes the changes and commits nothing. */
  dryRun?: boolean;
  /** Waits for a new, complete export, as the job's `wait-for` says. Default: the export is taken to be complete. */
  wait?: boolean;
  /** Returns `awaiting-approval` as soon as the run is held. Default: waits for the decision. */
  returnWhenHeld?: boolean;
}

/** An overdue export: no new, complete one came before the deadline. */
export interface LateExport {
  status: 'late';
  job: string;
  at: string;
  reasons: string[];
}

/** A `RunResult` or a `RunFailure`. */
export type RunOutcome = RunResult | RunFailure;

/** A workflow that waits for a run's outcome. `ticket` comes back in the reply, to say which of its runs is meant. */
export interface Listener {
  workflowId: string;
  ticket: string;
}

/** A workflow that takes a run through its phases one at a time, by calling `reconcileWith`. */
export interface Driver {
  workflowId: string;
  /** Temporal's id of its execution. */
  executionId: string;
  /** Whether it still takes part once the run is held. If not, nobody can review changes that are computed again. */
  staysWhileHeld?: boolean;
}

/** What an `on-commit` workflow is given. */
export interface CommitEvent extends VersionSummary, Pick<Version, 'outOfOrder' | 'past'> {
  /** The job's name. */
  job: string;
}

export interface RunWork {
  request: RunRequest;
  /**
   * A hash of the paths, sizes and times that the export's files had when they were known to be complete. If they have
   * changed since, the run ends as `superseded`.
   */
  expect?: string;
  listener?: Listener;
  /** The workflow that says when each phase may begin. Without one, the run goes through them all. */
  driver?: Driver;
}

/** A decision on a held run that exists only as files, for example after Temporal's state was lost. */
export interface DecisionWork {
  request: RunRequest;
  /** Identifies the computed changes that the person was shown. */
  holdId?: string;
  decision: Decision;
}

export interface VacuumWork {
  id: string;
  vacuum: VacuumRequest;
}

export interface PublishWork {
  id: string;
  publish: { job: string };
}

/** Identifies a span of a trace, in OpenTelemetry's terms. */
export interface SpanId {
  traceId: string;
  spanId: string;
  traceFlags: number;
}

/** What a job's dataset workflow does, one at a time. Submitting the same work again does not repeat it. */
export type Work = (RunWork | DecisionWork | VacuumWork | PublishWork) & {
  /** The span that submitted the work, if tracing is on. */
  caller?: SpanId;
};

export type WorkOutcome = RunOutcome | VacuumResult | PublishOutcome;

export function idOfWork(work: Work): string {
  return 'request' in work ? work.request.runId : work.id;
}

export function isFailure(outcome: object): outcome is RunFailure {
  return 'status' in outcome && (outcome.status === 'failed' || outcome.status === 'cancelled');
}

/**
 * A run that has not ended. A `held` run awaits approval. A `waiting` run has loaded its export, and goes on once the
 * held one is decided.
 */
export interface ActiveRun {
  runId: string;
  state: 'queued' | 'running' | 'held' | 'waiting';
  /** When the run entered its current state. */
  since: string;
  reasons?: string[];
  expiresAt?: string;
  /** While the run is held: identifies the computed changes that await approval. */
  holdId?: string;
  /** The id of the job's settings under which the held run was computed. */
  definition?: string;
  /** The `holdId` of the last decision on this run. */
  decidedHoldId?: string;
}

/** What a job is doing now. */
export interface DatasetStatus {
  /**
   * The runs that have not ended, each with its `runId` and `state`: `queued`, `running`, `held`, or `waiting` behind a
   * held run.
   */
  runs: ActiveRun[];
  /** Set if an export is overdue. */
  late?: LateExport;
  /** Set while published tables are being brought up to date between runs, or wait for that. */
  publishing?: { state: 'running' } | { state: 'waiting'; retryAt: string };
  /** The last run of an export, if it failed. */
  failure?: RunFailure;
}

export type VersionSummary = Pick<Version, 'version' | 'asOf' | 'exportId' | 'runId' | 'rows' | 'changes'>;

/** How far one step of a run has come. */
export interface Progress {
  step: string;
  /** The export's rows, once they are loaded. */
  rows?: number;
  /** How many activities the step has: one for each slice of the dataset, or for each range of the key's hash. */
  parts: number;
  partsDone: number;
  startedAt: string;
}

export interface RunProgress extends Progress {
  /** An estimate for this step, once there is enough to go by. */
  secondsLeft?: number;
  /** Why the step's last attempt failed, while it is being tried again. */
  retrying?: string;
}

/** What an activity says in its heartbeats. `share` and `secondsLeft` describe the query that is running. */
export interface Heartbeat {
  /** The number of rows in the whole export. */
  rows?: number;
  /** The fraction of the query that is done, from 0 to 1. */
  share?: number;
  secondsLeft?: number;
}

export interface DatedExport {
  source: string;
  asOf: string;
  exportId: string;
}

/** The exports to load. */
export interface BackfillInput {
  /** The name of a job that the worker has registered. */
  job: string;
  /** The exports, oldest first, each with its `source`, `asOf` and `exportId`. */
  exports: DatedExport[];
  /** Places an export that is older than the latest in the past, as the job's `out-of-order: accept` would. */
  outOfOrder?: boolean;
  /** Approves in advance: a guard that trips gives a warning, and does not hold the run. */
  approve?: boolean;
}

/**
 * The fields of `BackfillCounts`, with `status` and `last`. `status` is `committed` when every export is in the
 * history, or `differs` if a comparison differed for any of them. Otherwise it is the status of `last`, the run that
 * stopped the backfill.
 */
export type BackfillResult = BackfillCounts & BackfillEnd;

/**
 * `status` is `committed` when every export is in the history, or `differs` if a comparison differed for any of them.
 * Otherwise it is that of the run that stopped the backfill. `last` is the last run that was made.
 */
export type BackfillEnd =
  | { status: 'committed' | 'differs'; last?: RunOutcome }
  | { status: Exclude<RunOutcome['status'], 'committed' | 'differs'>; last: RunOutcome };

/** The fields of a backfill's result, whatever its status. */
export interface BackfillCounts {
  /** The job's name. */
  job: string;
  /** Exports that this backfill committed. */
  committed: number;
  /** Exports that an earlier backfill had committed. */
  skipped: number;
  /**
   * Whether any skipped export now has different rows than were committed. Absent if none was skipped, or it cannot be
   * known.
   */
  contentDiffers?: boolean;
  /**
   * Warnings about lookup datasets that are newer than the exports, and about the first few skipped exports whose rows
   * differ or may differ from what was committed.
   */
  warnings: string[];
  /** Exports that are not in the history yet, the one that stopped the backfill included. */
  remaining: number;
  /** For a group that loads and compares: for how many of the committed exports a comparison differed, if any did. */
  differed?: number;
}

/** Whether the run committed rows. A group that also compares has done so whatever its verdict. */
export function hasCommitted(outcome: Pick<RunOutcome, 'status'> & Pick<RunResult, 'loadsCommitted'>): boolean {
  return outcome.status === 'committed' || outcome.loadsCommitted === true;
}
