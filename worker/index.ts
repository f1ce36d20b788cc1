export type { StepEvent } from '../activities/perform';
export type { CheckInput, CheckSummary, CompareInput, CompareSummary } from '../src/model/inspection';
export type { PublishOutcome, PublishStatus } from '../src/model/publishing';
export type { RunFailure, RunFields, RunResult } from '../src/model/run';
export type { VacuumResult } from '../src/model/vacuum';
export type {
  BackfillCounts,
  BackfillResult,
  DatasetStatus,
  ExportInput,
  LateExport,
  RunOutcome,
} from '../src/model/work';
export {
  type AdoptOptions,
  type DecisionOptions,
  type ReconcileClient,
  reconcileClient,
  type RevertOptions,
  type RunOptions,
} from './client/client';
export type { VacuumOptions } from './client/vacuum';
export type { AlterOptions } from '../src/model/alteration';
export type { EraseOptions } from '../src/runs/erase/request';
export type { JobChanges } from './plugin/job-changes';
export { ReconcilePlugin, type ReconcilePluginOptions } from './plugin/plugin';
export { STEP_DURATION_BUCKETS } from './metrics/definitions';
