// Finds the files outside the runs' folders that are no longer in use, and since when. Vacuum removes them.
import type { AddFile, RemoveFile } from '../delta/actions';
import { decodePath } from '../delta/data-files';
import { listCommits, readCommit } from '../delta/log';
import { deletedFileRetention } from '../delta/retention';
import { copiesOf, isOwnVector, vectorLocation } from '../delta/vector-files';
import type { VacuumResult } from '../model/vacuum';
import { relativeLocation } from '../storage/location';
import { mapRequests } from '../storage/requests';
import { erasureNoticesPath } from './erasure-notices';
import { fingerprintPaths } from './fingerprints';
import type { JobTable } from './job-table';
import { FIRST_LOAD_FOLDER, RECORDS_FOLDER } from './layout';
import { type TableFile, vacuumRuleOf } from './table-files';
import { type VersionRecord } from './version-record';

/** Delta's default, for a table that sets no retention. */
const DELTA_RETENTION_MS = 7 * 24 * 3600_000;

/**
 * `kind` is the heading that vacuum counts the file under. `since` is when it fell out of use, in epoch milliseconds.
 */
export type UnusedFile = { file: TableFile; kind: keyof VacuumResult['removed']; since: number };

/** The unused files in `_past/` and `_fingerprints/`. Each was in use until the commit that followed the last record that lists it. */
export function unusedPastFiles(records: readonly VersionRecord[], files: readonly TableFile[]): UnusedFile[] {
  const usedUntil = new Map(
    records.flatMap(({ pastFiles = [], fingerprints }, at) => {
      const next = records[at + 1];
      const paths = [...pastFiles.map(({ path }) => path), ...fingerprintPaths(fingerprints)];
      return paths.map((path) => [path, next ? Date.parse(next.committedAt) : Infinity] as const);
    }),
  );
  // Erasure notices are kept for good, because a reader of the feed may ask for them at any time.
  for (const { runId } of records.filter(({ erasure }) => erasure)) usedUntil.set(erasureNoticesPath(runId), Infinity);
  return files
    .filter((file) => vacuumRuleOf(file) === 'when-not-in-record')
    .map((file) => {
      const since = usedUntil.get(file.path);
      return since === undefined
        ? { file, kind: 'abandoned', since: file.modified }
        : { file, kind: 'replaced', since };
    });
}

/**
 * Every `remove` action after `knownSince`. Checkpoints drop old ones, so for a long retention the commits are read
 * too.
 */
async function removalsOf(
  table: JobTable | undefined,
  now: number,
  retainMs: number,
): Promise<{ removals: RemoveFile[]; knownSince: number }> {
  if (!table) return { removals: [], knownSince: 0 };
  // The latest checkpoint may be another engine's, which keeps removals no longer than the table asks.
  const memoryMs = Math.min(DELTA_RETENTION_MS, deletedFileRetention(table.snapshot) ?? Infinity);
  const remembered = { removals: table.snapshot.tombstones, knownSince: now - memoryMs };
  if (retainMs <= memoryMs) return remembered;
  const commits = await listCommits(table.location);
  const [oldest] = commits;
  if (!oldest) return remembered;
  const recent = commits.filter(({ modified }) => modified >= now - retainMs);
  const actions = await mapRequests(recent, ({ version }) => readCommit(table.location, version));
  return {
    removals: [...remembered.removals, ...actions.flat().flatMap((action) => action?.remove ?? [])],
    knownSince: Math.min(remembered.knownSince, Math.max(now - retainMs, oldest.version > 0 ? oldest.modified : 0)),
  };
}

export async function unusedTableFiles(
  table: JobTable | undefined,
  files: readonly TableFile[],
  now: number,
  retainMs: number,
): Promise<UnusedFile[]> {
  const { removals, knownSince } = await removalsOf(table, now, retainMs);
  const records = table?.entries.map(({ name }) => `${RECORDS_FOLDER}/${name}.json`) ?? [];
  const pathsOf = ({ path, deletionVector: vector }: AddFile | RemoveFile): string[] => [
    decodePath(path),
    ...(table && vector && isOwnVector(vector)
      ? copiesOf(vectorLocation(table.location, vector)).map((copy) => relativeLocation(table.location, copy))
      : []),
  ];
  const live = new Set([...(table?.snapshot.files ?? []).flatMap(pathsOf), ...records]);
  // A data file is removed and added again each time its deletion vector changes. The last removal counts.
  const replacedAt = new Map(
    removals
      .toSorted((a, b) => (a.deletionTimestamp ?? 0) - (b.deletionTimestamp ?? 0))
      .flatMap((file) => pathsOf(file).map((path) => [path, file.deletionTimestamp] as const)),
  );
  const unused = files.flatMap((file): UnusedFile[] => {
    if (live.has(file.path)) return [];
    const rule = vacuumRuleOf(file);
    if (rule === 'by-age') return [{ file, kind: 'replaced', since: file.modified }];
    if (rule !== 'when-not-in-log') return [];
    const replaced = replacedAt.get(file.path);
    if (replaced !== undefined) return [{ file, kind: 'replaced', since: replaced }];
    // The file may have been replaced just before `knownSince`, so it counts as unused only from then.
    return [{ file, kind: 'abandoned', since: Math.max(file.modified, knownSince) }];
  });
  // The first run's result refers to the first-load folder as its change set, so its files are removed together or not
  // at all.
  const isFirst = (path: string): boolean => path.split('/')[1] === FIRST_LOAD_FOLDER;
  const firstUsedUntil = [...live].some(isFirst)
    ? Infinity
    : Math.max(...unused.flatMap(({ file, since }) => (isFirst(file.path) ? since : [])));
  return unused.map((each) => (isFirst(each.file.path) ? { ...each, since: firstUsedUntil } : each));
}
