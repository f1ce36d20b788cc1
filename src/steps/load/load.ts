import { loadDataset } from '../../datasets/load';
import { refuseUnread } from '../../datasets/open';
import type { Snapshot } from '../../delta/actions';
import { loggedRows } from '../../delta/data-files';
import { readSnapshot } from '../../delta/snapshot';
import { resolveDataset } from '../../jobs/resolve';
import { findColumn, hasName, requireColumn } from '../../model/columns';
import type { Column } from '../../model/data-type';
import { type DatasetSpec, type Pin, UNREAD } from '../../model/dataset';
import { InputError, present } from '../../model/errors';
import type { Manifest, PartInput, RunRef } from '../../model/steps';
import { rowsIn, writeBuckets } from '../../staging/bucket-files';
import { STAGING } from '../../staging/run-folder';
import type { RunState, StagedPart, Staging } from '../../staging/run-state';
import { targetName } from '../../scd2/change-rules';
import { retyped } from '../../scd2/retype';
import { id, sql, type Sql } from '../../sql/sql';
import { withoutSecrets } from '../../storage/location';
import { recordAt, requireJobTable } from '../../table/job-table';
import { isCurrentFile, readSnapshotRows } from '../../table/read-rows';
import { refuseReservedNames } from '../../table/table-columns';
import { folderOf, loadState, saveManifest, type StepContext } from '../context';

export type LoadManifest =
  | { side: 'source' | 'target'; part: number; staged: StagedPart | null }
  | { side: 'table'; current?: Snapshot }
  | { side: 'references'; references: RunState['references'] };

interface Load {
  stem: string;
  spec: DatasetSpec;
  pin: Pin;
  established?: Column[];
  /** The names of the key's columns in this dataset. A reference has none, and is not split. */
  key?: string[];
  /** Only the export can have rows set aside. */
  whole: boolean;
}

async function stage({ engine, loaded }: StepContext, state: RunState, load: Load): Promise<StagedPart> {
  const name = withoutSecrets(load.spec.path);
  const { kept, plain, gaps, ...found } = await loadDataset(engine, load.spec, load.pin, {
    kinds: loaded.extensions.datasets,
    established: load.established,
    keeping: load.whole ? 'storable' : 'stored',
    key: load.key,
    async keep(query, columns) {
      if (load.key) refuseReservedNames(columns, name);
      const key = load.key?.map((column) => requireColumn(columns, column, 'The key', name)) ?? [];
      const buckets = load.key ? state.buckets : 1;
      const written = await writeBuckets(
        engine,
        folderOf(state),
        `${STAGING}/${load.stem}`,
        { key, buckets },
        sql`(${query})`,
      );
      return { kept: written, rows: written.rows };
    },
  });
  const keyless = gaps.find(({ column }) => hasName(load.key ?? [], column));
  if (keyless) {
    throw new InputError(
      `${keyless.file} lacks the key column "${keyless.column}", which other files have. Mend its header, or use "rename".`,
    );
  }
  if (load.whole) await refuseUnread(engine, name, kept.rows);
  return { ...found, files: kept.files };
}

/** Null for one of several parts that makes no sense alone, such as an empty file. The dataset is then read whole. */
function stagePart(context: StepContext, state: RunState, { pins }: Staging, load: Load): Promise<StagedPart | null> {
  return stage(context, state, load).catch((error: unknown) => {
    if (pins.length > 1 && error instanceof InputError) return null;
    throw error;
  });
}

export async function loadSource(context: StepContext, { run, part }: PartInput): Promise<Manifest> {
  const state = await loadState(context, run);
  const { job, request, source, base } = state;
  const pin = present(source.pins[part], 'a part of the source');
  const fixed = base?.record.columns.filter(({ type }) => type.kind !== 'null') ?? [];
  const staged =
    request.restore === undefined
      ? await stagePart(context, state, source, {
          stem: `source-${part}`,
          spec: resolveDataset(job, job.source, request.source),
          pin,
          established: [...fixed, ...source.imposed.filter(({ name }) => !findColumn(fixed, name))],
          key: job.key,
          whole: false,
        })
      : await stageSnapshot(context, state, pin);
  return saveManifest(state, { side: 'source', part, staged } satisfies LoadManifest, {
    rows: rowsIn(staged?.files ?? []),
  });
}

async function stageSnapshot({ engine }: StepContext, state: RunState, { version }: Pin): Promise<StagedPart> {
  const table = await requireJobTable(engine, state.job.table);
  const columns = table.latest.columns.map(({ name, type }) => ({ name, type }));
  const snapshot = retyped(await readSnapshotRows(engine, table, await recordAt(table, version)), columns);
  const rows: Sql = sql`(SELECT *, NULL::VARCHAR AS ${id(UNREAD)} FROM ${snapshot})`;
  const key = state.job.key.map((name) => requireColumn(columns, name, 'The key', 'the table'));
  const { files } = await writeBuckets(
    engine,
    folderOf(state),
    `${STAGING}/source`,
    { key, buckets: state.buckets },
    rows,
  );
  return { columns, inferred: [], untyped: [], declared: [], habits: [], warnings: [], files };
}

/** Part 0 is the job's own table, which is bucketed already and needs no copy. The job's `target` follows. */
export async function loadTarget(context: StepContext, { run, part }: PartInput): Promise<Manifest> {
  const state = await loadState(context, run);
  if (part === 0) return listCurrentFiles(context, state);
  const { job } = state;
  const target = present(state.target, 'the target');
  const staged = await stagePart(context, state, target, {
    stem: `target-${part}`,
    spec: resolveDataset(job, present(job.target, 'the target')),
    pin: present(target.pins[part - 1], 'a part of the target'),
    established: target.imposed,
    key: job.key.map((name) => targetName(job.compare, name)),
    whole: true,
  });
  const manifest: LoadManifest = { side: 'target', part: part - 1, staged };
  return saveManifest(state, manifest, { rows: rowsIn(staged?.files ?? []) });
}

async function listCurrentFiles({ engine }: StepContext, state: RunState): Promise<Manifest> {
  const snapshot = state.base && (await readSnapshot(engine, state.job.table, state.base.version));
  const current = snapshot && {
    ...snapshot,
    files: snapshot.files.filter(isCurrentFile),
    tombstones: [],
    transactions: [],
  };
  const rows = current?.files.reduce((sum, file) => sum + (loggedRows(file) ?? 0), 0) ?? 0;
  return saveManifest(state, { side: 'table', current } satisfies LoadManifest, { rows });
}

export async function loadReferences(context: StepContext, { run }: { run: RunRef }): Promise<Manifest> {
  const state = await loadState(context, run);
  const staged: [string, RunState['references'][string]][] = [];
  for (const [name, { pin }] of Object.entries(state.references)) {
    const spec = resolveDataset(state.job, present(state.job.references[name], `the reference ${name}`));
    staged.push([name, { pin, staged: await stage(context, state, { stem: 'reference', spec, pin, whole: true }) }]);
  }
  const rows = rowsIn(staged.flatMap(([, reference]) => reference.staged?.files ?? []));
  return saveManifest(state, { side: 'references', references: Object.fromEntries(staged) } satisfies LoadManifest, {
    rows,
  });
}
