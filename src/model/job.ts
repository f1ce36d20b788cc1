import type { CheckSpec } from './check-result';
import type { CompareRules } from './compare-rules';
import type { DatasetSpec } from './dataset';

/** A number of rows, or a share of them. */
export type RowLimit = { rows: number } | { percent: number };

/** Undefined stands for the default, and `false` turns a guard off. */
export interface Guards {
  maxDeleted?: RowLimit | false;
  maxQuarantined?: RowLimit | false;
  emptyExport: boolean;
  missingColumn: boolean;
  unreadableKey: boolean;
  olderExport: boolean;
  approvalTimeoutMs: number;
}

/** What decides a run's answer. A run pins it at its start. Its datasets still hold `${VAR}` and relative paths. */
export interface Job {
  name: string;
  /** What relative paths start from. */
  folder: string;
  /** `<store>/<name>`, resolved. */
  table: string;
  source: DatasetSpec;
  key: string[];
  target?: DatasetSpec;
  /** Whether the change set is applied to the target, which is a database table. */
  apply: boolean;
  checks: CheckSpec[];
  references: Record<string, DatasetSpec>;
  compare: CompareRules;
  overwrite: string[];
  extract: 'full' | 'partial';
  scope: string[];
  keepLatest?: string;
  /** A row whose `column` holds one of `values`, in any letter case, deletes its key. */
  deleteMarker?: { column: string; values: string[] };
  guards: Guards;
  sensitive: string[];
  cluster?: { id: string; name?: string };
  /** A power of two. Default: chosen from the export's size. */
  partitions?: number;
}

/** Whether each export holds every key, so that a later one makes up for one that was not applied. */
export function isComplete({ extract, scope }: Job): boolean {
  return extract === 'full' && scope.length === 0;
}

/** The column by which a row must not be older than the stored one. A full extract is the truth, whatever its order. */
export function sequenceColumn({ extract, keepLatest }: Job): string | undefined {
  return extract === 'partial' ? keepLatest : undefined;
}
