import { readComparisons } from '../../catalogue/comparisons';
import { gapsIn, isHeld, readAllResults, type StoredResult } from '../../catalogue/result-files';
import { latestResults } from '../../catalogue/results';
import { assertVacuumable } from '../../delta/features';
import { deletedFileRetention } from '../../delta/retention';
import type { RunResult } from '../../model/run';
import type { VacuumRequest, VacuumResult } from '../../model/vacuum';
import { isFailure } from '../../model/work';
import { removeFolder, runLocation } from '../../staging/run-folder';
import { mapRequests } from '../../storage/requests';
import { storageFor } from '../../storage/storage-for';
import {
  classifyPath,
  isStagingFile,
  type JobTable,
  listTableFiles,
  openJobTable,
  readRecords,
  type TableFile,
  type UnusedFile,
  unusedPastFiles,
  unusedTableFiles,
} from '../../table';
import type { StepContext } from '../shared/context';

/**
 * A run without a result counts as active until it has written nothing for this long. Another Temporal server may be
 * running it.
 */
const SILENCE_MS = 24 * 3600_000;
/**
 * Unless a setting says otherwise, quarantined rows are kept at least this long, so that they can still be corrected.
 */
const QUARANTINE_MS = 90 * 24 * 3600_000;

/**
 * Removes the files that fell out of use before the retention period, by the rules in src/table/file-kinds.ts.
 * `hasFailed` identifies runs that failed but could not record it, as when the store is full.
 */
export async function vacuum(
  context: StepContext,
  request: VacuumRequest,
  hasFailed: (runId: string) => Promise<boolean> = async () => false,
): Promise<VacuumResult> {
  const { engine, loaded } = context;
  if (!request.dryRun) await context.group.gate.settle();
  const location = loaded.job.table;
  const storage = storageFor(location);
  const now = Date.now();
  // Files, results and log are read in this order, so that a run that commits meanwhile is either in the log or still
  // counts as active.
  const files = await listTableFiles(location);
  const results = await readAllResults(location);
  const [latest] = await latestResults(location, 1);
  const table = await openJobTable(engine, location);
  if (table) assertVacuumable(table.snapshot);

  const runs = filesByRun(files);
  const failed = new Set(latest && isFailure(latest) ? [latest.runId] : []);
  const active: [string, TableFile[]][] = [];
  for (const [runId, own] of runs) {
    const seemsActive = isActive(runId, own, results, now);
    if (request.activeRuns?.includes(runId) || (seemsActive && !(await hasFailed(runId)))) active.push([runId, own]);
    else if (seemsActive) failed.add(runId);
  }
  // An active run may still read any file that was in use when it wrote its first file.
  const cutoff = active
    .flatMap(([, own]) => own)
    .reduce((time, file) => Math.min(time, file.modified - 1), now - request.retainMs);
  // The next comparison needs the latest one's files, to tell new differences from old ones.
  const compared = (await readComparisons(location, 1)).map(({ runId }) => runId);
  const needed = new Set([...active.map(([runId]) => runId), ...runsStillNeeded(table, results), ...compared]);
  // An export that arrives out of order needs to know which keys each later export had in quarantine, so those lists
  // are always kept.
  const records = table ? await readRecords(table) : [];
  const withheld = new Set(records.flatMap(({ withheldKeys }) => withheldKeys.map(({ path }) => path)));
  // The latest run is kept, because `report` and `quarantine` read it. If it failed, its staging files are not needed.
  const isSpared = (file: TableFile, runId: string): boolean =>
    needed.has(runId) ||
    withheld.has(file.path) ||
    (runId === latest?.runId && !(failed.has(runId) && isStagingFile(file)));
  const quarantining = new Set(
    results.flatMap(({ result }) => ('rows' in result && result.rows.quarantined > 0 ? result.runId : [])),
  );
  const unusedOfRuns = [...runs].flatMap(([runId, own]) =>
    unusedRunFiles(own, quarantining.has(runId)).filter(({ file }) => !isSpared(file, runId)),
  );
  const { retainMs } = request;
  const retainQuarantineMs =
    request.retainQuarantineMs ?? loaded.operations.vacuum?.retainQuarantineMs ?? Math.max(retainMs, QUARANTINE_MS);
  // Whoever set the table's own retention relies on it for time travel and the change feed.
  const tableRetainMs = Math.max(retainMs, (table && deletedFileRetention(table.snapshot)) ?? 0);
  const unused = await unusedTableFiles(table, files, now, tableRetainMs);
  const expired = [
    ...unused.filter(({ since }) => since <= Math.min(cutoff, now - tableRetainMs)),
    ...unusedPastFiles(records, files).filter(({ since }) => since <= cutoff),
    ...unusedOfRuns.filter(({ kind, since }) => since <= now - (kind === 'quarantine' ? retainQuarantineMs : retainMs)),
  ];

  if (!request.dryRun) {
    await mapRequests(expired, ({ file }) => storage.remove(file.location));
    const gone = new Set(expired.map(({ file }) => file));
    const emptied = [...runs].filter(([, own]) => own.every((file) => gone.has(file)));
    await mapRequests(emptied, ([runId]) => removeFolder(runLocation({ table: location, runId })));
  }
  const sum = (kind: UnusedFile['kind']): { files: number; bytes: number } => {
    const filesOfKind = expired.filter((each) => each.kind === kind);
    return { files: filesOfKind.length, bytes: filesOfKind.reduce((bytes, { file }) => bytes + file.size, 0) };
  };
  return {
    dryRun: request.dryRun ?? false,
    tableRetainMs: tableRetainMs > retainMs ? tableRetainMs : undefined,
    removed: {
      replaced: sum('replaced'),
      abandoned: sum('abandoned'),
      runFiles: sum('runFiles'),
      quarantine: sum('quarantine'),
    },
  };
}

function filesByRun(files: readonly TableFile[]): Map<string, TableFile[]> {
  const runs = new Map<string, TableFile[]>();
  for (const file of files) {
    const { runId } = file;
    if (runId && !runs.get(runId)?.push(file)) runs.set(runId, [file]);
  }
  return runs;
}

function lastWrite(files: readonly TableFile[]): number {
  return files.reduce((latest, file) => Math.max(latest, file.modified), 0);
}

/** Whether a run may still go on: it has no result or awaits approval, and has not been silent for too long. */
function isActive(runId: string, files: readonly TableFile[], results: readonly StoredResult[], now: number): boolean {
  const stored = results.find(({ result }) => result.runId === runId);
  if (stored && !isHeld(stored)) return false;
  const expiry = Date.parse((stored?.result as RunResult | undefined)?.expiresAt ?? '') || 0;
  return Math.max(lastWrite(files), expiry) + SILENCE_MS > now;
}

/**
 * Keep the latest version's run, which `reconcile quarantine` reads, the runs that list the keys that are still in
 * quarantine, and the runs that hold a partial export that has not been applied.
 */
function runsStillNeeded(table: JobTable | undefined, results: readonly StoredResult[]): (string | undefined)[] {
  return [
    table?.latest.runId,
    ...(table?.latest.withheldKeys.map(({ path }) => classifyPath(path).runId) ?? []),
    ...gapsIn(results).map(({ result }) => result.runId),
  ];
}

function unusedRunFiles(files: readonly TableFile[], hasQuarantine: boolean): UnusedFile[] {
  const since = lastWrite(files);
  function countedAs(file: TableFile): UnusedFile['kind'] {
    if (isStagingFile(file)) return 'abandoned';
    return hasQuarantine && file.kind.vacuum === 'with-quarantine' ? 'quarantine' : 'runFiles';
  }
  return files.map((file) => ({ file, since, kind: countedAs(file) }));
}
