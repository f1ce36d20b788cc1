// The steps that load a history run's export, its own table and its target. Each step loads one part of a dataset,
// whose pin says which files or range of keys to read. A bucket is the rows whose keys fall in one range of hashes.
import type { LoadedPart } from '../../../datasets/typing/merge-parts';
import { resolveDataset } from '../../../jobs/resolve';
import { columnsNotIn, requireColumn } from '../../../model/columns';
import { UNREAD } from '../../../model/dataset';
import { present } from '../../../model/errors';
import { keepLatestNames } from '../../../model/export-kind';
import { hasEvents } from '../../../model/job';
import type { Manifest, PartInput } from '../../../model/steps';
import { retyped } from '../../../scd2/retype';
import { placeholdersOf } from '../../../scd2/unchanged-cells';
import type { Table } from '../../../sql/engine';
import { id, sql, type Sql } from '../../../sql/sql';
import { writeBuckets } from '../../../staging/bucket-files';
import { runFolderOf } from '../../../staging/run-folder';
import type { PlannedRun, RunState } from '../../../staging/run-state';
import { isErased, withoutErasedValues } from '../../../staging/suppression';
import { withoutSecrets } from '../../../storage/location';
import {
  erasedListOf,
  FINGERPRINT_COLUMNS,
  listCurrent,
  readSnapshotRows,
  recordAt,
  refuseReservedNames,
  requireJobTable,
  RUN_FILE_STEMS,
} from '../../../table';
import { loadState, saveManifest, type StepContext } from '../../shared/context';
import { foreseenColumns } from '../../shared/foreseen-columns';
import { type DatasetLoad, type LoadManifest, savePart, stagePart, stageTargetPart } from '../../shared/load';
import { loadInPlace } from '../in-place/load-in-place';
import { loadMend } from '../mend/load-mend';
import { loadWithFingerprints } from '../unchanged/load-new-rows';
import { verbatimColumnsOf } from './verbatim-columns';
import { withKeyForTruncates } from './marker-column';

export async function loadSource(context: StepContext, { run: ref, part }: PartInput): Promise<Manifest> {
  const run = await loadState(context, ref);
  const { subject, inputs } = run;
  if (subject.kind === 'restore') {
    return savePart(run, 'source', part, await stageSnapshot(context, run, subject.version));
  }
  const staged = await stagePart(context, run, inputs.source, await sourceLoad(context, run, part));
  return savePart(run, 'source', part, withErasedList(run, staged));
}

/**
 * Erased keys were removed from all history, and are dropped from every later export. This notes which list of them the
 * part was filtered by, so that an erasure after this load can be detected.
 */
function withErasedList({ base }: PlannedRun, part: LoadedPart | null): LoadedPart | null {
  return part && { ...part, siftedBy: erasedListOf(base?.record)?.path };
}

function refusingReservedNames(path: string): (table: Table) => Table {
  return (table) => {
    refuseReservedNames(table.columns, withoutSecrets(path));
    return table;
  };
}

async function sourceLoad(context: StepContext, run: RunState, part: number): Promise<DatasetLoad> {
  const { job, request, subject, base } = run;
  const { pins, imposed } = run.inputs.source;
  const spec = subject.kind === 'mend' ? { path: subject.file } : resolveDataset(job, job.source, request.source);
  const load: DatasetLoad = {
    stem: `${RUN_FILE_STEMS.source}-${part}`,
    spec,
    pin: present(pins[part], 'a part of the source'),
    key: job.key,
    keeping: 'stored',
    ordering: { validFrom: job.validFrom, keepLatest: keepLatestNames(job), areEvents: hasEvents(job) },
    // A row of the export that cannot be read goes into quarantine.
    refusesUnread: false,
    refine: refusingReservedNames(spec.path),
    filter: (table, key) => withoutErasedValues(context.engine, run, table, key),
  };
  if (subject.kind === 'mend') {
    return { ...load, read: (engine, { path }, pin, wanted) => loadMend(engine, run, { path, pin }, wanted) };
  }
  const stored = base?.record.columns ?? [];
  const fixed = stored.filter(({ type }) => type.kind !== 'null');
  // With a plan, rows whose text hashes to the same as in the last export are not parsed again.
  const plan = run.fingerprintPlan;
  const withFingerprints: Partial<DatasetLoad> | undefined = plan && {
    carried: FINGERPRINT_COLUMNS,
    read: (engine, spec, pin, wanted) => loadWithFingerprints(engine, { run, plan }, { spec, pin }, wanted),
  };
  return {
    ...load,
    // A large Parquet or Delta export is read where it is, and not copied into the run's folder.
    read: run.readsInPlace && loadInPlace,
    ...withFingerprints,
    // The table's types come first. `imposed` are those that the export's other parts have shown.
    established: [...fixed, ...columnsNotIn(imposed, fixed)],
    placeholders: placeholdersOf(job),
    refine: (table) => refusingReservedNames(spec.path)(withKeyForTruncates(job, table, stored)),
    verbatim: await verbatimColumnsOf(context, job),
    foreseen: await foreseenColumns(context, run, stored),
  };
}

/** Stages the rows of an earlier version as the export of a restore, which makes them current again. */
async function stageSnapshot({ engine }: StepContext, run: PlannedRun, version: number): Promise<LoadedPart> {
  const table = await requireJobTable(engine, run.job.table);
  const columns = table.latest.columns.map(({ name, type }) => ({ name, type }));
  const snapshot = retyped(await readSnapshotRows(engine, table, await recordAt(table, version)), columns);
  const rows: Sql = sql`(SELECT *, NULL::VARCHAR AS ${id(UNREAD)} FROM ${snapshot})`;
  const key = run.job.key.map((name) => requireColumn(columns, name, 'The key', 'the table'));
  const { files } = await writeBuckets(
    engine,
    runFolderOf(run),
    RUN_FILE_STEMS.source,
    { key, buckets: run.buckets },
    rows,
  );
  // These fields record what was detected while parsing text, and the table's rows need no parsing.
  const fromText = { inferred: [], untyped: [], declared: [], habits: [], spellings: [], hiddenRows: 0, warnings: [] };
  return { ...fromText, columns, files };
}

/**
 * The parts of the `target` start at 1. Only a run that an earlier release planned asks for part 0, which lists the
 * files of the job's own table. Otherwise `settleColumns` lists them.
 */
export async function loadTarget(context: StepContext, { run: ref, part }: PartInput): Promise<Manifest> {
  const { engine } = context;
  const run = await loadState(context, ref);
  if (part === 0) {
    const { current, rows } = await listCurrent(engine, run);
    return saveManifest(run, { side: 'table', current } satisfies LoadManifest, { rows });
  }
  const { path } = resolveDataset(run.job, present(run.job.target, 'the target'));
  const staged = await stageTargetPart(context, run, part, {
    keeping: 'storable',
    refusesUnread: true,
    refine: refusingReservedNames(path),
    // An erased key is left out of the target too, where it would otherwise count as a delete.
    async filter({ rows }, key) {
      const erased = await isErased(engine, run, key);
      return erased ? sql`(FROM ${rows} WHERE NOT ${erased})` : rows;
    },
  });
  return savePart(run, 'target', part - 1, withErasedList(run, staged));
}
