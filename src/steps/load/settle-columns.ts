import { checkRuleColumns } from '../../compare/rules';
import { readSnapshot } from '../../delta/snapshot';
import { findColumn, hasName, requireColumn, sameName } from '../../model/columns';
import { type Column, TEXT } from '../../model/data-type';
import { present } from '../../model/errors';
import type { Job } from '../../model/job';
import type { JoinInput, Settled } from '../../model/steps';
import { rowsIn } from '../../staging/bucket-files';
import { columnWarnings } from './column-warnings';
import { habitsOf, imposeTypes, isInferred, mergedColumns, wholeUnlessAgreed } from '../../staging/merge-parts';
import { readNotes } from '../../staging/run-folder';
import type { RunState, Shape, Staging } from '../../staging/run-state';
import { keyOf } from '../../staging/staged-rows';
import { targetName } from '../../scd2/change-rules';
import { evolveColumns } from '../../scd2/evolve-columns';
import { refuseLostValues, refuseMergedKeys } from '../../scd2/retype';
import type { Engine, Table } from '../../sql/engine';
import { readRowVersions } from '../../table/read-rows';
import { folderOf, loadState, saveState, type StepContext } from '../context';
import type { LoadManifest } from './load';
import { unloadedParts } from '../plan/prepare';

/** Joins the loads, and decides the columns of the run and of the table after it. */
export async function settleColumns(context: StepContext, { run, manifests }: JoinInput): Promise<Settled> {
  const state = await loadState(context, run);
  for (const manifest of await readNotes<LoadManifest>(folderOf(state), manifests)) {
    if (manifest.side === 'table') state.current = manifest.current && { ...manifest.current, table: state.job.table };
    else if (manifest.side === 'references') state.references = manifest.references;
    else present(state[manifest.side], `the ${manifest.side}`).parts[manifest.part] = manifest.staged;
  }

  state.source = wholeUnlessAgreed(state.source, state.job.key);
  state.target &&= wholeUnlessAgreed(
    state.target,
    state.job.key.map((name) => targetName(state.job.compare, name)),
  );
  if (isLoaded(state)) await settleLoaded(context.engine, state);
  const targetParts = unloadedParts(state.target).map((part) => part + 1);
  const loaded = rowsIn(state.source.parts.flatMap((part) => part?.files ?? []));
  return { run: await saveState(state), sourceParts: unloadedParts(state.source), targetParts, loaded };
}

function isLoaded({ source, target }: RunState): boolean {
  return unloadedParts(source).length + unloadedParts(target).length === 0;
}

/** Gives the run its shape, unless some parts must first be loaded again in the types of the whole. */
async function settleLoaded(engine: Engine, state: RunState): Promise<void> {
  const source = mergedColumns(state.source, 'the export');
  const target = state.target && mergedColumns(state.target, 'the target');
  if (state.target && target) typeTogether(state.job, [state.source, source], [state.target, target]);
  state.source = imposeTypes(state.source, source);
  state.target &&= imposeTypes(state.target, target ?? []);
  if (!isLoaded(state)) return;

  const shape = shapeFor(state, source, target);
  Object.assign(state, { shape, warnings: columnWarnings(state, shape, source, target) });
  await refuseLossyChanges(engine, state, shape);
}

/** Where one text file had to keep a column as text, `02134` say, the other must not turn it into a number. */
function typeTogether(job: Job, [source, ours]: [Staging, Column[]], [target, theirs]: [Staging, Column[]]): void {
  const respelled = habitsOf(source).flatMap(({ column, plain }) => (plain ? [] : [column]));
  for (const column of ours) {
    const partner = findColumn(theirs, targetName(job.compare, column.name));
    if (!partner) continue;
    const pliable = isInferred(target, partner.name);
    if (column.type.kind === 'text' && pliable) partner.type = TEXT;
    // Text is compared with a typed value as that type, but keys are joined as they are spelled.
    const follows = partner.type.kind === 'text' && (pliable || hasName(job.key, column.name));
    if (follows && column.type.kind !== 'null' && isInferred(source, column.name)) column.type = TEXT;
    // The table has fixed this type, and text such as 1,50 would not equal it.
    if (hasName(respelled, column.name) && pliable && partner.type.kind === 'text') partner.type = column.type;
  }
}

function shapeFor(state: RunState, source: Column[], target: Column[] | undefined): Shape {
  const { job, base } = state;
  const isMarker = ({ name }: Column): boolean =>
    job.deleteMarker !== undefined && sameName(name, job.deleteMarker.column);
  const declared = state.source.parts.flatMap((part) => part?.declared ?? []);
  const evolution = evolveColumns(
    base?.record,
    source.filter((column) => !isMarker(column)),
    declared,
  );
  const exported = source.map((column) => {
    const { name, type } = (isMarker(column) ? undefined : findColumn(evolution.columns, column.name)) ?? column;
    return { name, type };
  });
  refuseUnknownColumns(state, exported, evolution.columns, target);
  return { ...evolution, exported, target: target && underSourceNames(job, target, evolution.columns) };
}

/** The target's columns that the table has too. One that `map` gives to another column is not also its namesake's. */
function underSourceNames(job: Job, target: Column[], columns: Column[]): Column[] {
  const mapped = Object.keys(job.compare.map ?? {});
  const sources = Object.values(job.compare.map ?? {});
  return columns.flatMap(({ name }) => {
    const taken = hasName(mapped, name) && !hasName(sources, name);
    const theirs = taken ? undefined : findColumn(target, targetName(job.compare, name));
    return theirs ? [{ name, type: theirs.type }] : [];
  });
}

function refuseUnknownColumns(
  { job, base, request }: RunState,
  exported: Column[],
  table: Column[],
  target: Column[] = [],
): void {
  const require = (columns: Column[], role: string, names: (string | undefined)[]): void =>
    names.forEach((name) => name === undefined || requireColumn(columns, name, role, 'the export'));
  require(exported, 'scope', job.scope);
  require(exported, 'keep-latest', [job.keepLatest]);
  // The first export of a feed of changes is usually a full one, without the marker.
  if (base) require(exported, 'delete-marker', [job.deleteMarker?.column]);
  require(table, 'overwrite', job.overwrite);
  require(table, 'cluster', [job.cluster?.id, job.cluster?.name]);
  // A restore does not read the target, whose columns these may be.
  if (request.restore === undefined) require([...table, ...target], 'sensitive', job.sensitive);
  require([...table, ...target], 'ignore', job.compare.ignore ?? []);
  checkRuleColumns(job.compare, job.target ? target : table, table);
}

/** A new type or a looser key must leave every stored value and every stored key as distinct as it was. */
async function refuseLossyChanges(engine: Engine, state: RunState, shape: Shape): Promise<void> {
  const { base, current, job } = state;
  if (!base || !current) return;
  const { columns, trimmedKeys } = base.record;
  const key = keyOf(state);
  const read = async (snapshot = current): Promise<Table> => ({
    columns,
    rows: await readRowVersions(engine, snapshot, columns, snapshot.files),
  });
  if (shape.retyped.length > 0) {
    const everyVersion = await read(await readSnapshot(engine, job.table, base.version));
    for (const was of columns.filter(({ name }) => hasName(shape.retyped, name))) {
      const is = present(findColumn(shape.columns, was.name), 'a column');
      await refuseLostValues(engine, everyVersion, { was, is }, job.source);
    }
    if (job.key.some((name) => hasName(shape.retyped, name))) {
      await refuseMergedKeys(engine, everyVersion, { ...key, trimmed: false }, "the key's new type", job.source);
    }
  }
  if (key.trimmed && !trimmedKeys) await refuseMergedKeys(engine, await read(), key, '"ignore-spaces"');
}
