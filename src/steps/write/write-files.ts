import type { AddFile, CdcFile, Snapshot } from '../../delta/actions';
import { loggedRows } from '../../delta/data-files';
import { readSnapshot } from '../../delta/snapshot';
import { present } from '../../model/errors';
import type { BucketInput, Manifest } from '../../model/steps';
import { readBucketFiles } from '../../staging/bucket-files';
import {
  changeCounts,
  changeFiles,
  changesRows,
  nextVersion,
  recordedChanges,
  type RunState,
} from '../../staging/run-state';
import { bucketOf, keyOf, reachOf, readStored, shapeOf } from '../../staging/staged-rows';
import { applyChangeSet } from '../../scd2/row-versions';
import type { Engine } from '../../sql/engine';
import { type Bucket, contains, overlaps } from '../../table/bucket';
import { isCurrentFile } from '../../table/read-rows';
import { statsColumns } from '../../table/statistics';
import { type Destination, writeFeed, writeRowVersions } from '../../table/write-rows';
import { loadState, saveManifest, type StepContext } from '../context';

/** What one bucket adds to the commit. */
export interface WriteManifest {
  added: AddFile[];
  /** A file that several buckets share is listed by each. */
  replaced: AddFile[];
  feed: CdcFile[];
}

/** The start of these manifests' names, by which clean-up finds the files of a run that was given up. */
export const WRITTEN = 'written';

const SMALL_FILE_BYTES = 8e6;
const MAX_SMALL_FILES = 16;

/** Writes one bucket's data files. They are no part of the table until the commit adds them. */
export async function writeFiles(context: StepContext, { run, bucket }: BucketInput): Promise<Manifest> {
  const state = await loadState(context, run);
  const changesTable = changesRows(changeCounts(recordedChanges(state))) || shapeOf(state).retyped.length > 0;
  const written = changesTable
    ? await writeBucket(context.engine, state, bucketOf(state, bucket))
    : { added: [], replaced: [], feed: [] };
  const rows = written.added.reduce((sum, file) => sum + (loggedRows(file) ?? 0), 0);
  return saveManifest(state, written, { files: written.added.length, rows }, WRITTEN);
}

async function writeBucket(engine: Engine, state: RunState, bucket: Bucket): Promise<WriteManifest> {
  const { job, asOf, current } = state;
  const { columns, retyped } = shapeOf(state);
  const own = present(recordedChanges(state)[bucket.index], "a bucket's changes");
  const changes = present(await readBucketFiles(engine, job.table, changeFiles([own])), 'the changes');
  const tables = { current: (await readStored(engine, state, bucket)).rows, changes, columns };
  const versions = await applyChangeSet(engine, tables, keyOf(state).columns, { version: nextVersion(state), asOf });

  const replaced = filesToReplace(state, bucket, versions.touchedFiles);
  const kept = await readStored(engine, state, bucket, current && { ...current, files: replaced });
  const to: Destination = {
    table: job.table,
    columns,
    statsColumns: statsColumns(job, columns, current?.metadata),
    bucket,
  };
  const closes = own.counts.updated + own.counts.deleted > 0;
  const written: WriteManifest = {
    added: await writeRowVersions(engine, to, 'current', versions.current(kept.rows)),
    replaced,
    feed: [],
  };
  if (closes) written.added.push(...(await writeRowVersions(engine, to, 'closed', versions.closed)));

  const history = retyped.length > 0 ? await closedFiles(engine, state, bucket) : undefined;
  if (history) {
    const { rows } = await readStored(engine, state, bucket, history);
    written.added.push(...(await writeRowVersions(engine, to, 'closed', rows)));
    written.replaced.push(...history.files);
  }
  // Without these, a reader takes every added file for inserts, which is true only of the first commit.
  if (state.base && changesRows(own.counts)) {
    written.feed.push(...(await writeFeed(engine, to, 'current', versions.feed.current)));
    if (closes) written.feed.push(...(await writeFeed(engine, to, 'closed', versions.feed.closed)));
  }
  return written;
}

/** Every bucket replaces a file that it shares with others, since none of them knows whether another must. */
function filesToReplace(state: RunState, bucket: Bucket, touched: readonly string[]): AddFile[] {
  const files = state.current?.files.filter((file) => overlaps(bucket, reachOf(state, file))) ?? [];
  if (shapeOf(state).retyped.length > 0) return files;
  const isSmall = (file: AddFile): boolean => file.size < SMALL_FILE_BYTES;
  const folds = files.filter(isSmall).length > MAX_SMALL_FILES;
  return files.filter(
    (file) => touched.includes(file.path) || !contains(bucket, reachOf(state, file)) || (folds && isSmall(file)),
  );
}

async function closedFiles(engine: Engine, state: RunState, bucket: Bucket): Promise<Snapshot | undefined> {
  const snapshot = state.base && (await readSnapshot(engine, state.job.table, state.base.version));
  const wanted = (file: AddFile): boolean => !isCurrentFile(file) && overlaps(bucket, reachOf(state, file));
  return snapshot && { ...snapshot, files: snapshot.files.filter(wanted) };
}
