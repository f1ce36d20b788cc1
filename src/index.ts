// The library. Nothing here loads Temporal's SDK.
export { check, type CheckOptions, type CheckOutcome } from './library/check';
export { compare, type CompareOptions, type Comparison } from './library/compare';
export {
  changes,
  type ClusterReport,
  clusters,
  history,
  quarantine,
  type ReadOptions,
  snapshot,
  timeline,
} from './library/history';
export { readRows, type ReadRowsOptions } from './library/read-rows';

export { type CheckDefinition, defineAggregateCheck, defineRowCheck } from './checks/definition';
export { type Check, defineChecks } from './checks/typed';
export type { Comparator } from './compare/comparator';
export type { DatasetKind } from './datasets/kind';
export type { DatasetInput } from './datasets/open';
export type { Extensions } from './jobs/extensions';
export type { JobDefinition } from './jobs/job-schema';
export { id as sqlName, sql } from './sql/sql';

export type { CheckResult, ChecksResult } from './model/check-result';
export type { ComparisonResult } from './model/comparison-result';
export type { DatasetSpec } from './model/dataset';
export { InputError } from './model/errors';
export type { ChangeCounts, RowCounts, RunResult } from './model/run';
export type { RowsRef } from './model/steps';
