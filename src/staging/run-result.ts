import type { RunResult } from '../model/run';
import type { Outcome } from '../model/steps';
import { joinLocation, withoutSecrets } from '../storage/location';
import type { BucketFile } from '../table/version-record';
import { rowsIn } from './bucket-files';
import { runPath } from './run-folder';
import { changeCounts, recordedChanges, reportedChanges, rowCounts, type RunState } from './run-state';

export const REPORT_FILE = 'report.html';

/** The files that a run leaves for people, by kind. */
export function outputsOf(state: RunState): Record<'changes' | 'quarantine' | 'released' | 'withheld', BucketFile[]> {
  const checked = state.checked?.buckets ?? [];
  return {
    changes: reportedChanges(state).map(({ changes }) => changes),
    quarantine: checked.map(({ quarantine }) => quarantine),
    released: checked.flatMap(({ released }) => released ?? []),
    withheld: checked.flatMap(({ withheldKeys }) => withheldKeys),
  };
}

export function resultOf(state: RunState, { status, reasons = [], decision, expiresAt }: Outcome): RunResult {
  const { job, request, committed, computed } = state;
  const table = withoutSecrets(job.table);
  const outputs = outputsOf(state);
  // One file, or the folder of a partitioned run's files.
  const locate = ([first, ...others]: BucketFile[]): string | undefined =>
    first && joinLocation(table, others.length > 0 ? first.path.replace(/\/[^/]+$/, '') : first.path);
  return {
    status,
    job: job.name,
    runId: request.runId,
    version: committed?.version ?? null,
    asOf: committed?.asOf ?? state.asOf,
    exportId: state.exportId,
    contentDiffers: state.contentDiffers,
    reasons,
    warnings: [...new Set(state.warnings)],
    rows: rowCounts(state),
    changes: changeCounts(reportedChanges(state)),
    recorded: state.target && changeCounts(recordedChanges(state)),
    released: rowsIn(outputs.released),
    checks:
      state.checked?.results.map(({ id, severity, passed, failedRows, notRun }) => ({
        id,
        severity,
        passed,
        failedRows,
        ...(notRun !== undefined && { ran: false }),
      })) ?? [],
    schemaChanges: state.shape?.changes ?? [],
    clusters: computed?.clusters && { clusters: computed.clusters.clusters, records: computed.clusters.records },
    decision,
    expiresAt,
    files: {
      table,
      changes: locate(outputs.changes),
      quarantine: locate(outputs.quarantine),
      report: joinLocation(table, runPath(request.runId, REPORT_FILE)),
    },
  };
}
