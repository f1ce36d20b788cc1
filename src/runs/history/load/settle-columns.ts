import { checkRuleColumns } from '../../../compare/rules';
import { loadedParts } from '../../../datasets/typing/merge-parts';
import { columnFinder, findColumn, hasName, requireColumn } from '../../../model/columns';
import type { Column } from '../../../model/data-type';
import { keepLatestNames } from '../../../model/export-kind';
import { hasEvents, type Job, markerNames } from '../../../model/job';
import { formerNames } from '../../../model/name-changes';
import type { JoinInput, SettledColumns } from '../../../model/steps';
import { withoutDroppedNames } from '../../../model/shaping';
import { targetName } from '../../../scd2/change-rules';
import { type Evolution, evolveColumns } from '../../../scd2/evolve-columns';
import { timeColumn } from '../../../scd2/own-time';
import { refuseLostValues, refuseMergedKeys } from '../../../scd2/retype';
import type { Engine } from '../../../sql/engine';
import { sensitiveInSourceJob } from '../../../staging/inherited-sensitivity';
import { asLoaded } from '../../../staging/next-phase';
import { runFolderOf, readManifests } from '../../../staging/run-folder';
import type { LoadedRun, PlannedRun, RunState } from '../../../staging/run-state';
import { recordSensitiveColumns } from '../../../staging/sensitive-columns';
import { tableOf } from '../../../staging/staged-rows';
import { ALL_KEYS, listCurrent } from '../../../table';
import { loadState, type StepContext } from '../../shared/context';
import { joinLoadedParts, type LoadManifest, saveLoaded } from '../../shared/load';
import { columnWarnings } from './column-warnings';
import { foreseenColumns } from '../../shared/foreseen-columns';
import { omittedColumns, requireMarkerColumn } from './marker-column';
import { withOwnReferences } from './own-references';

/**
 * Combines the loaded parts, and decides the columns of the export and of the table after it. If the parts disagree on
 * a type, it asks the workflow to load some of them again.
 */
export async function settleColumns(context: StepContext, input: JoinInput): Promise<SettledColumns> {
  const { engine } = context;
  const storedRun = await loadState(context, input.run);
  const manifests = await readManifests<LoadManifest>(runFolderOf(storedRun), input.manifests);
  const { inputs, columns } = joinLoadedParts(storedRun, manifests);
  const run: RunState = { ...storedRun, inputs };
  if (!columns) return saveLoaded(run);

  const { current } = manifests.find((manifest) => manifest.side === 'table') ?? (await listCurrent(engine, run));
  const foreseen = await foreseenColumns(context, run, run.base?.record.columns ?? []);
  const withSchemaFor = (source: Column[]): RunState<'loaded'> =>
    asLoaded(run, { ...schemaFor(run, source, columns.target, foreseen), current });
  const source = [...columns.source, ...(await omittedColumns(engine, withSchemaFor(columns.source)))];
  const runWithSchema = withSchemaFor(source);
  const warned = {
    ...runWithSchema,
    foreseen,
    warnings: columnWarnings(runWithSchema, source, columns.target),
  };
  await refuseLossyChanges(engine, warned);
  const withReferences = await withOwnReferences(context, warned);
  const named = [...run.job.sensitive, ...(await sensitiveInSourceJob(withReferences))];
  const sensitive = await recordSensitiveColumns({ ...withReferences, job: { ...run.job, sensitive: named } });
  const loaded: RunState<'loaded'> = { ...withReferences, sensitive };
  return saveLoaded(loaded);
}

/**
 * Gives the table's columns after the export (`schema`), the export's columns under the table's names and types
 * (`exported`), and the target's columns that the table has too (`matched`). `foreseen` are columns that the job may
 * name although this export lacks them. The column that marks a row as a delete or a truncate is not stored.
 */
function schemaFor(
  run: RunState,
  source: Column[],
  target: Column[] | undefined,
  foreseen: Column[],
): { schema: Evolution; exported: Column[]; matched: Column[] | undefined } {
  const { job, base } = run;
  const isMarker = ({ name }: Column): boolean => hasName(markerNames(job), name);
  const dataColumns = source.filter((column) => !isMarker(column));
  const declared = loadedParts(run.inputs.source).flatMap((part) => part.declared);
  // The times of events become text when some are too fine for a timestamp, just as if the job had declared that.
  const eventTime = hasEvents(job) ? findColumn(source, job.validFrom ?? '') : undefined;
  if (eventTime?.type.kind === 'text') declared.push(eventTime.name);
  const schema = evolveColumns(base?.record, dataColumns, declared, run.previous?.exportColumns ?? []);
  const findInSchema = columnFinder(schema.columns);
  const exported = source.map((column) => {
    const { name, type } = (isMarker(column) ? undefined : findInSchema(column.name)) ?? column;
    return { name, type };
  });
  refuseUnknownColumns(run, exported, [...schema.columns, ...foreseen], target);
  requireMarkerColumn(run, exported);
  return { schema, exported, matched: target && underSourceNames(job, target, schema.columns) };
}

/**
 * The target's columns that the table has too, under the table's names. A target column that `map` assigns to another
 * column is not also matched by its own name.
 */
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
  { job, subject, base }: PlannedRun,
  exported: Column[],
  table: Column[],
  target: Column[] = [],
): void {
  const require = (columns: Column[], role: string, names: (string | undefined)[]): void =>
    names.forEach((name) => name === undefined || requireColumn(columns, name, role, 'the export'));
  require(exported, 'scope', job.scope);
  require(exported, 'keep-latest', keepLatestNames(job));
  // Throws if the `valid-from` column is missing or holds no times.
  timeColumn(job, exported);
  require(table, 'overwrite', job.overwrite);
  require(table, 'cluster', [job.cluster?.id, job.cluster?.name]);
  // A sensitive column may exist only in the target, which a restore does not read. Nobody should have to take a name
  // out of that list because its column was renamed or dropped.
  const former = formerNames(base?.record.alterations);
  const sensitive = job.sensitive.filter((name) => !findColumn(former, name));
  if (subject.kind !== 'restore')
    require([...table, ...target], 'sensitive', withoutDroppedNames(sensitive, [job.source, job.target ?? {}]));
  require([...table, ...target], 'ignore', job.compare.ignore ?? []);
  checkRuleColumns(job.compare, job.target ? target : table, table);
}

/** Refuses a new type, or a new `ignore-spaces`, that would lose a stored value or merge two stored keys. */
async function refuseLossyChanges(engine: Engine, run: LoadedRun): Promise<void> {
  const { base, job, schema, key } = run;
  if (!base) return;
  const { columns, trimmedKeys } = base.record;
  const asStored = tableOf(engine, { ...run, schema: { columns, retyped: [] } });
  if (schema.retyped.length > 0) {
    const history = await asStored.history(ALL_KEYS);
    for (const is of schema.columns.filter(({ name }) => hasName(schema.retyped, name))) {
      await refuseLostValues(engine, history, { was: findColumn(columns, is.name) ?? is, is }, job.source);
    }
    if (job.key.some((name) => hasName(schema.retyped, name))) {
      await refuseMergedKeys(engine, history, { ...key, trimmed: false }, "the key's new type", job.source);
    }
  }
  if (key.trimmed && !trimmedKeys) {
    await refuseMergedKeys(engine, await asStored.currentRows(ALL_KEYS), key, '"ignore-spaces"');
  }
}
