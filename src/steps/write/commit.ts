import type { Action, Transaction } from '../../delta/actions';
import { fileLocation } from '../../delta/data-files';
import { advanceSnapshot } from '../../delta/snapshot';
import { commit as commitActions } from '../../delta/write';
import { InputError, present } from '../../model/errors';
import type { Decision } from '../../model/run';
import type { JoinInput, Stage } from '../../model/steps';
import { claimRun } from '../../staging/claim';
import { habitsOf } from '../../staging/merge-parts';
import { originOfVersion } from '../../staging/origin';
import { readNotes } from '../../staging/run-folder';
import {
  changeCounts,
  changesRows,
  nextVersion,
  recordedChanges,
  rowCounts,
  type RunState,
} from '../../staging/run-state';
import { shapeOf } from '../../staging/staged-rows';
import { overwrittenColumns } from '../../scd2/change-rules';
import { mapRequests } from '../../storage/requests';
import { storageFor } from '../../storage/storage-for';
import { type JobTable, openJobTable, recordAt } from '../../table/job-table';
import { summarize, summarizeLatest } from '../../table/summarize';
import { ENGINE_NAME, metadataActions } from '../../table/table-metadata';
import { entryOfExport, readRecord, renewals, type VersionRecord, writeRecord } from '../../table/version-record';
import { folderOf, loadState, saveState, type StepContext } from '../context';
import type { WriteManifest } from './write-files';

/** Makes the written files the table's next version, unless this run or another has taken it already. */
export async function commit(context: StepContext, input: JoinInput & { decision?: Decision }): Promise<Stage> {
  const { engine } = context;
  const { run, manifests, decision } = input;
  const state = await loadState(context, run);
  const written = await readNotes<WriteManifest>(folderOf(state), manifests);
  const committed = async (record: VersionRecord): Promise<Stage> => ({
    run: await saveState({ ...state, committed: record }),
    outcome: { status: 'committed', decision },
  });

  let table = await openJobTable(engine, state.job.table);
  if (table?.snapshot.version === state.base?.version && table?.snapshot.metadata.id === state.base?.tableId) {
    if (!(await claimRun(folderOf(state), 'commit')))
      throw new InputError(`Run ${run.runId} was given up. Run the export again.`);
    const record = await recordOf(state, table, decision);
    const actions = actionsOf(state, written, table, await writeRecord(state.job.table, record));
    engine.signal?.throwIfAborted();
    if (await commitActions(state.job.table, record.version, actions)) {
      state.warnings.push(...(await summarize(engine, advanceSnapshot(state.job.table, table?.snapshot, actions))));
      return committed(record);
    }
    table = await openJobTable(engine, state.job.table);
  }
  const own = await ownVersion(table, { runId: run.runId, exportId: state.exportId });
  if (own) {
    state.warnings.push(...(await summarizeLatest(engine, table)));
    return committed(own);
  }
  await removeWritten(state.job.table, written);
  return { run };
}

/** The version that an earlier attempt of the run has committed. */
export async function ownVersion(
  table: JobTable | undefined,
  { runId, exportId }: { runId: string; exportId: string },
): Promise<VersionRecord | undefined> {
  const entry = table && entryOfExport(table.entries, exportId);
  const record = entry && (await readRecord(table.location, entry));
  return record?.runId === runId ? record : undefined;
}

/** Only for files that no commit names, and that none ever will. */
export async function removeWritten(table: string, written: readonly WriteManifest[]): Promise<void> {
  const files = written.flatMap(({ added, feed }) => [...added, ...feed]);
  await mapRequests(files, ({ path }) => storageFor(table).remove(fileLocation(table, path)));
}

async function recordOf(state: RunState, table: JobTable | undefined, decision?: Decision): Promise<VersionRecord> {
  const { job, request, asOf, exportId, buckets } = state;
  const shape = shapeOf(state);
  const checked = present(state.checked, "the checks' results");
  const record: VersionRecord = {
    ...{ version: nextVersion(state), asOf, exportId, runId: request.runId, workflowId: request.workflowId },
    committedAt: new Date().toISOString(),
    rows: rowCounts(state),
    changes: changeCounts(recordedChanges(state)),
    schemaChanges: shape.changes,
    decision,
    key: job.key,
    trimmedKeys: job.compare.ignoreSpaces ?? false,
    columns: shape.columns,
    overwrite: overwrittenColumns(job),
    exportColumns: shape.columns
      .map(({ name }) => name)
      .filter((name) => shape.exported.some((column) => column.name === name)),
    habits: habitsOf(state.source),
    buckets,
    baseline: checked.baseline,
    origin: state.origin,
    withheldKeys: checked.buckets.flatMap(({ withheldKeys }) => withheldKeys),
  };
  if (!table || request.restore === undefined) return record;
  // A restore is no export: the next one is held against the columns and the figures of a real one.
  const { version, exportColumns, habits, baseline, trimmedKeys } = await recordAt(table, request.restore);
  return {
    ...record,
    restoredFrom: version,
    exportColumns,
    habits,
    baseline,
    trimmedKeys,
    withheldKeys: table.latest.withheldKeys,
    origin: { date: (await originOfVersion(job, table.latest)).date },
  };
}

function actionsOf(
  state: RunState,
  written: readonly WriteManifest[],
  table: JobTable | undefined,
  txn: Transaction,
): Action[] {
  const base = table?.snapshot;
  const { job, request, asOf, exportId } = state;
  const timestamp = Date.now();
  const counts = changeCounts(recordedChanges(state));
  const dataChange = changesRows(counts);
  const replaced = new Map(written.flatMap((bucket) => bucket.replaced).map((file) => [file.path, file]));
  const commitInfo = {
    timestamp,
    operation: base ? 'MERGE' : 'WRITE',
    operationParameters: {},
    engineInfo: ENGINE_NAME,
    readVersion: base?.version,
    userMetadata: JSON.stringify({ runId: request.runId, exportId, asOf, ...counts }),
  };
  return [
    { commitInfo },
    ...metadataActions(job, shapeOf(state).columns, base?.metadata),
    ...[...replaced.values()].map(({ path, partitionValues, size }) => ({
      remove: { path, deletionTimestamp: timestamp, dataChange, extendedFileMetadata: true, partitionValues, size },
    })),
    ...written.flatMap(({ added }) => added.map((file) => ({ add: { ...file, dataChange } }))),
    ...written.flatMap(({ feed }) => feed.map((cdc) => ({ cdc }))),
    ...(table ? renewals(table.entries, table.snapshot) : []).map((txn) => ({ txn })),
    // Last, so that a commit file which was cut short is not taken for one of our versions.
    { txn },
  ];
}
