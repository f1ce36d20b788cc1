import { readComparisons } from '../catalogue/comparisons';
import { isRunId, RUNS_FOLDER } from '../catalogue/layout';
import { gapsIn, isHeld, readAllResults, type StoredResult } from '../catalogue/result-files';
import { latestResults } from '../catalogue/results';
import type { AddFile, RemoveFile } from '../delta/actions';
import { decodePath } from '../delta/data-files';
import { isOwnVector, VECTOR_FOLDER, vectorLocation } from '../delta/vector-files';
import { InputError } from '../model/errors';
import type { RunResult, VacuumRequest, VacuumResult } from '../model/run';
import { isFailure } from '../model/work';
import { removeFolder, runLocation, STAGING } from '../staging/run-folder';
import { relativeLocation } from '../storage/location';
import { mapRequests } from '../storage/requests';
import type { StoredFile } from '../storage/storage';
import { storageFor } from '../storage/storage-for';
import { type JobTable, openJobTable, readRecords } from '../table/job-table';
import { PAST_FOLDER } from '../table/past-files';
import { FEED_FOLDER } from '../table/stage';
import { TOMBSTONE_LIFE_MS } from '../table/table-metadata';
import { RECORDS_FOLDER, type VersionRecord } from '../table/version-record';
import type { StepContext } from './context';
import { settleDoubt } from './group/in-doubt';

type Kind = keyof VacuumResult['removed'];
/** `path` is relative to the table. */
type TableFile = StoredFile & { path: string };
/** A file that nothing needs, and since when. */
type Unused = { file: TableFile; kind: Kind; since: number };

/** A run without a result may be one that another Temporal server is still driving. */
const SILENCE_MS = 24 * 3600_000;
const QUARANTINE_MS = 90 * 24 * 3600_000;

/**
 * Removes the files that fell out of use before the retention period. It touches only folders that runs write.
 * `hasFailed` knows of runs that could not store their failure, as when the store is full.
 */
export async function vacuum(
  context: StepContext,
  request: VacuumRequest,
  hasFailed: (runId: string) => Promise<boolean> = async () => false,
): Promise<VacuumResult> {
  const { engine, loaded } = context;
  if (loaded.members) throw new InputError(`${loaded.job.name} is a group. Vacuum each of its jobs.`);
  if (!request.dryRun) await settleDoubt(context);
  const location = loaded.job.table;
  const storage = storageFor(location);
  const now = Date.now();
  // In this order, a run that commits meanwhile is either in the log or still counts as active.
  const files = (await storage.list(location)).map((file) => ({
    ...file,
    path: relativeLocation(location, file.location),
  }));
  const results = await readAllResults(location);
  const [latest] = await latestResults(location, 1);
  const table = await openJobTable(engine, location);

  const runs = filesByRun(files);
  const failed = new Set(latest && isFailure(latest) ? [latest.runId] : []);
  const active: [string, TableFile[]][] = [];
  for (const [runId, own] of runs) {
    const seemsActive = isActive(runId, own, results, now);
    if (request.activeRuns?.includes(runId) || (seemsActive && !(await hasFailed(runId)))) active.push([runId, own]);
    else if (seemsActive) failed.add(runId);
  }
  const cutoff = active
    .flatMap(([, own]) => own)
    .reduce((time, file) => Math.min(time, file.modified - 1), now - request.retainMs);
  // The next comparison tells new differences from old ones by the latest.
  const compared = (await readComparisons(location, 1)).map(({ runId }) => runId);
  const needed = new Set([...active.map(([runId]) => runId), ...runsStillNeeded(table, results), ...compared]);
  // An export that comes late, however late, must know which keys each later one withheld.
  const records = table ? await readRecords(table) : [];
  const withheld = new Set(records.flatMap(({ withheldKeys }) => withheldKeys.map(({ path }) => path)));
  // The latest run answers for the report and the quarantine. One that failed needs no staging for that.
  const isSpared = ({ path }: TableFile, runId: string): boolean =>
    needed.has(runId) || withheld.has(path) || (runId === latest?.runId && !(failed.has(runId) && isStaging(path)));
  const quarantining = new Set(
    results.flatMap(({ result }) => ('rows' in result && result.rows.quarantined > 0 ? result.runId : [])),
  );
  const spentFiles = [...runs].flatMap(([runId, own]) =>
    unusedRunFiles(own, quarantining.has(runId)).filter(({ file }) => !isSpared(file, runId)),
  );
  const { retainMs } = request;
  const retainQuarantineMs =
    request.retainQuarantineMs ?? loaded.operations.vacuum?.retainQuarantineMs ?? Math.max(retainMs, QUARANTINE_MS);
  const doomed = [
    ...[...unusedTableFiles(table, files, now), ...unusedPastFiles(records, files)].filter(
      ({ since }) => since <= cutoff,
    ),
    ...spentFiles.filter(({ kind, since }) => since <= now - (kind === 'quarantine' ? retainQuarantineMs : retainMs)),
  ];

  if (!request.dryRun) {
    await mapRequests(doomed, ({ file }) => storage.remove(file.location));
    const gone = new Set(doomed.map(({ file }) => file));
    const emptied = [...runs].filter(([, own]) => own.every((file) => gone.has(file)));
    await mapRequests(emptied, ([runId]) => removeFolder(runLocation({ table: location, runId })));
  }
  const sum = (kind: Kind): { files: number; bytes: number } => {
    const own = doomed.filter((unused) => unused.kind === kind);
    return { files: own.length, bytes: own.reduce((bytes, { file }) => bytes + file.size, 0) };
  };
  return {
    dryRun: request.dryRun ?? false,
    removed: {
      replaced: sum('replaced'),
      abandoned: sum('abandoned'),
      runFiles: sum('runFiles'),
      quarantine: sum('quarantine'),
    },
  };
}

function runOf(path: string): string | undefined {
  const [top, runId = '', ...rest] = path.split('/');
  return top === RUNS_FOLDER && rest.length > 0 && isRunId(runId) ? runId : undefined;
}

function filesByRun(files: readonly TableFile[]): Map<string, TableFile[]> {
  const runs = new Map<string, TableFile[]>();
  for (const file of files) {
    const runId = runOf(file.path);
    if (runId && !runs.get(runId)?.push(file)) runs.set(runId, [file]);
  }
  return runs;
}

function lastWrite(files: readonly TableFile[]): number {
  return files.reduce((latest, file) => Math.max(latest, file.modified), 0);
}

function isActive(runId: string, files: readonly TableFile[], results: readonly StoredResult[], now: number): boolean {
  const stored = results.find(({ result }) => result.runId === runId);
  if (stored && !isHeld(stored)) return false;
  const expiry = Date.parse((stored?.result as RunResult | undefined)?.expiresAt ?? '') || 0;
  return Math.max(lastWrite(files), expiry) + SILENCE_MS > now;
}

/** The latest version answers for the quarantine, and a gap's export lies with its first try. */
function runsStillNeeded(table: JobTable | undefined, results: readonly StoredResult[]): (string | undefined)[] {
  return [
    table?.latest.runId,
    ...(table?.latest.withheldKeys.map(({ path }) => runOf(path)) ?? []),
    ...gapsIn(results).map(({ result }) => result.runId),
  ];
}

function isStaging(path: string): boolean {
  return path.split('/')[2] === STAGING;
}

function unusedRunFiles(files: readonly TableFile[], hasQuarantine: boolean): Unused[] {
  const since = lastWrite(files);
  // The quarantine is read by way of the run's last state.
  const kindOf = (path: string): Kind =>
    hasQuarantine && /^(quarantine$|state-|released-)/.test(path.split('/')[2] ?? '') ? 'quarantine' : 'runFiles';
  return files.map((file) => ({ file, since, kind: isStaging(file.path) ? 'abandoned' : kindOf(file.path) }));
}

/** A file was in use until the version after the last one that lists it. */
function unusedPastFiles(records: readonly VersionRecord[], files: readonly TableFile[]): Unused[] {
  const usedUntil = new Map(
    records.flatMap(({ pastFiles = [] }, at) => {
      const next = records[at + 1];
      return pastFiles.map(({ path }) => [path, next ? Date.parse(next.committedAt) : Infinity] as const);
    }),
  );
  return files
    .filter(({ path }) => path.startsWith(`${PAST_FOLDER}/`))
    .map((file) => {
      const since = usedUntil.get(file.path);
      return since === undefined
        ? { file, kind: 'abandoned', since: file.modified }
        : { file, kind: 'replaced', since };
    });
}

function unusedTableFiles(table: JobTable | undefined, files: readonly TableFile[], now: number): Unused[] {
  const { files: data = [], tombstones = [] } = table?.snapshot ?? {};
  const records = table?.entries.map(({ name }) => `${RECORDS_FOLDER}/${name}.json`) ?? [];
  const pathsOf = ({ path, deletionVector: vector }: AddFile | RemoveFile): string[] => [
    decodePath(path),
    ...(table && vector && isOwnVector(vector)
      ? [relativeLocation(table.location, vectorLocation(table.location, vector))]
      : []),
  ];
  const live = new Set([...data.flatMap(pathsOf), ...records]);
  // A file is removed once with each of its vectors, and the last time counts.
  const replacedAt = new Map(
    tombstones
      .toSorted((a, b) => (a.deletionTimestamp ?? 0) - (b.deletionTimestamp ?? 0))
      .flatMap((file) => pathsOf(file).map((path) => [path, file.deletionTimestamp] as const)),
  );
  return files.flatMap((file): Unused[] => {
    const [top = ''] = file.path.split('/');
    if (
      live.has(file.path) ||
      !(top.startsWith('_is_current=') || [FEED_FOLDER, RECORDS_FOLDER, VECTOR_FOLDER].includes(top))
    )
      return [];
    if (top === FEED_FOLDER) return [{ file, kind: 'replaced', since: file.modified }];
    const replaced = replacedAt.get(file.path);
    if (replaced !== undefined) return [{ file, kind: 'replaced', since: replaced }];
    // An old file may be one that was replaced just before checkpoints forgot it.
    return [{ file, kind: 'abandoned', since: Math.max(file.modified, now - TOMBSTONE_LIFE_MS) }];
  });
}
