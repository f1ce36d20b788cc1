import { baselinesNeeded } from '../../checks/bind';
import { assertAppliable } from '../../datasets/kinds/postgres-apply';
import { pinDataset } from '../../datasets/pin';
import { assertWritable } from '../../delta/features';
import { resolveDataset } from '../../jobs/resolve';
import { findColumn } from '../../model/columns';
import type { DatasetSpec, Pin } from '../../model/dataset';
import { InputError } from '../../model/errors';
import { isComplete, type Job } from '../../model/job';
import type { RunRequest } from '../../model/run';
import type { Outcome, Prepared, PrepareInput } from '../../model/steps';
import { parseTime } from '../../model/time';
import { identityOf } from '../../exports/identify-export';
import { originOf, originOfRun, wholePin } from '../../staging/origin';
import { chooseBuckets, splitIntoParts } from './partitioning';
import { judgeRepeat } from './repeated-export';
import { readResult } from '../../catalogue/results';
import { checkRunId } from '../../catalogue/layout';
import type { RunState, Staging } from '../../staging/run-state';
import { evolvedType, unchangedKey } from '../../scd2/evolve-columns';
import { withoutSecrets } from '../../storage/location';
import { type JobTable, openJobTable, readRecords, recordAt, requireJobTable } from '../../table/job-table';
import { summarizeLatest } from '../../table/summarize';
import { entryOfExport, readRecord, type VersionEntry } from '../../table/version-record';
import { loadState, saveState, type StepContext } from '../context';

/** How far another machine's clock may run ahead before its "now" counts as the future. */
const CLOCK_SKEW_MS = 5000;

type Export = Pick<RunState, 'job' | 'asOf' | 'exportId' | 'origin' | 'source' | 'references'> & { buckets?: number };

export async function prepare(context: StepContext, input: PrepareInput): Promise<Prepared> {
  const { engine, loaded } = context;
  const { request } = input;
  checkRunId(request.runId);
  const table = await (request.restore === undefined ? openJobTable : requireJobTable)(engine, loaded.job.table);
  if (table) assertWritable(table.snapshot);
  const earlier = input.again && (await loadState(context, input.again));
  const exported = await findExport(context, request, table, earlier);
  const job = { ...exported.job, key: unchangedKey(table?.latest, exported.job.key) };
  let state: RunState = {
    ...exported,
    request,
    job,
    startedAt: earlier?.startedAt ?? new Date().toISOString(),
    base: table && { tableId: table.snapshot.metadata.id, version: table.snapshot.version, record: table.latest },
    baselines: [],
    buckets: 1,
    warnings: request.dryRun ? [] : await summarizeLatest(engine, table),
  };

  const known = table && entryOfExport(table.entries, state.exportId);
  if (known) return prepared(await repeatOf(context, state, table, known), { status: 'duplicate' });
  state = placeInTime(state);
  // A partial export is staged even so: no later one makes up for it.
  if (state.staleReason && isComplete(job)) {
    return prepared(state, { status: 'rejected', reasons: [state.staleReason] });
  }

  if (job.apply && job.target) assertAppliable(resolveDataset(job, job.target));
  const target = job.target && stagingOf(job, await pin(context, job, job.target));
  const records = table ? await readRecords(table, baselinesNeeded(job.checks)) : [];
  const ready = await prepared({
    ...state,
    target,
    source: dropOutdatedParts(state),
    baselines: records.reverse().map((record) => record.baseline),
    buckets: exported.buckets ?? chooseBuckets(job, [state.source.pins, target?.pins ?? []], table, engine.memory),
  });
  return (await isOlderThanRun(state, input.ahead)) ? { ...ready, complete: false } : ready;
}

/** A late file is as of its arrival, and yet must not supersede a held export whose path has a later date. */
async function isOlderThanRun({ job, request, origin }: RunState, runId: string | undefined): Promise<boolean> {
  if (runId === undefined || !request.triggered || !job.guards.olderExport || !origin?.date) return false;
  return origin.date < ((await originOfRun(job, runId))?.date ?? '');
}

async function repeatOf(
  context: StepContext,
  state: RunState,
  table: JobTable,
  entry: VersionEntry,
): Promise<RunState> {
  const { request, origin } = state;
  const record = await readRecord(table.location, entry);
  if (request.restore !== undefined) return { ...state, committed: record };
  const exported = { source: request.source, pin: origin && wholePin(state.source) };
  const repeat = await judgeRepeat(context.engine, context.loaded, { table, record }, exported);
  return { ...state, ...repeat, committed: record };
}

function pin({ loaded }: StepContext, job: Job, spec: DatasetSpec, path?: string): Promise<Pin> {
  return pinDataset(resolveDataset(job, spec, path), loaded.extensions.datasets);
}

function stagingOf(job: Job, pinned: Pin): Staging {
  const pins = splitIntoParts(job, pinned);
  return { pins, parts: pins.map(() => null), imposed: [] };
}

async function findExport(
  context: StepContext,
  request: RunRequest,
  table?: JobTable,
  earlier?: RunState,
): Promise<Export> {
  if (earlier) return stagedExport(earlier);
  const { job } = context.loaded;
  const repeated = request.exportId !== undefined && table && entryOfExport(table.entries, request.exportId);
  const asOf = request.asOf === undefined || repeated ? undefined : timeInThePast(request.asOf);
  if (table && request.restore !== undefined) return restoredExport(job, table, request);

  if (request.replay !== undefined) {
    const staged = stagedExport(await gapState(context, request.replay));
    // The job as it is now, since mending it may be what lets the export through.
    return { ...staged, job, asOf: asOf ?? staged.asOf, references: await pinReferences(context, job) };
  }
  // The files of an export that was committed may be gone by now.
  const source = repeated ? { format: '', files: [] } : await pin(context, job, job.source, request.source);
  const identity = request.triggered ? identityOf(source) : {};
  return {
    job,
    asOf: asOf ?? identity.asOf ?? now(table),
    exportId: request.exportId ?? identity.exportId ?? request.runId,
    origin: repeated ? undefined : originOf(resolveDataset(job, job.source, request.source).path, source),
    source: stagingOf(job, source),
    references: repeated ? {} : await pinReferences(context, job),
  };
}

/** Never before the latest version, which a machine with a faster clock may have stamped. */
function now(table: JobTable | undefined): string {
  return new Date(Math.max(Date.now(), table ? Date.parse(table.latest.asOf) : 0)).toISOString();
}

function timeInThePast(text: string): string {
  const time = parseTime(text, 'as-of');
  if (Date.parse(time) <= Date.now() + CLOCK_SKEW_MS) return time;
  throw new InputError(
    `as-of ${time} is in the future. Give the time that the export describes; a time without a zone is UTC.`,
  );
}

async function pinReferences(context: StepContext, job: Job): Promise<RunState['references']> {
  const pinned = Object.entries(job.references).map(
    async ([name, spec]) => [name, { pin: await pin(context, job, spec) }] as const,
  );
  return Object.fromEntries(await Promise.all(pinned));
}

function stagedExport({ job, asOf, exportId, origin, source, references, buckets }: RunState): Export {
  return { job, asOf, exportId, origin, source, references, buckets: source.parts.some(Boolean) ? buckets : undefined };
}

async function gapState(context: StepContext, runId: string): Promise<RunState> {
  const stored = await readResult(context.loaded.job.table, runId);
  if (stored?.gap && stored.state) return loadState(context, { runId, state: stored.state });
  throw new InputError(`Run ${runId} left no partial export to replay. "reconcile status" lists those that did.`);
}

/** A restore is a run whose export is an old snapshot, taken exactly as it was. */
async function restoredExport(job: Job, table: JobTable, request: RunRequest): Promise<Export> {
  const { version } = await recordAt(table, request.restore);
  const { name, folder, source, key, overwrite, sensitive, cluster, partitions, guards } = job;
  return {
    job: {
      ...{ name, folder, source, key, overwrite, sensitive, cluster, partitions, table: job.table },
      ...{ apply: false, checks: [], references: {}, compare: {}, extract: 'full', scope: [] },
      guards: { ...guards, maxDeleted: false, maxQuarantined: false, emptyExport: false, missingColumn: false },
    },
    asOf: table.latest.asOf,
    exportId: request.exportId ?? request.runId,
    source: { pins: [{ format: 'job', files: [], version }], parts: [null], imposed: [] },
    references: {},
  };
}

function placeInTime(state: RunState): RunState {
  const { request, asOf, base } = state;
  if (!base || asOf >= base.record.asOf) return state;
  const latest = base.record;
  if (request.restore !== undefined) return { ...state, asOf: latest.asOf };
  const order = `as of ${asOf}, and version ${latest.version} is as of ${latest.asOf}`;
  if (request.replay === undefined) return { ...state, staleReason: `stale: the export is ${order}.` };
  const lateReason = `late-replay: the export is ${order}, so its rows may replace newer ones.`;
  return { ...state, asOf: latest.asOf, lateReason };
}

/** A part that is staged already is kept, unless another run has since fixed a type that it does not have. */
function dropOutdatedParts({ source, base }: RunState): Staging {
  const parts = source.parts.map((part) => {
    const fits = part?.columns.every((column) => {
      const stored = findColumn(base?.record.columns ?? [], column.name);
      return !stored || evolvedType(stored, column, part.declared);
    });
    return fits ? part : null;
  });
  return { ...source, parts };
}

export function unloadedParts(staging: Staging | undefined): number[] {
  return staging?.parts.flatMap((part, at) => (part ? [] : [at])) ?? [];
}

async function prepared(state: RunState, outcome?: Outcome): Promise<Prepared> {
  const { job, asOf, exportId, buckets } = state;
  return {
    run: await saveState(state),
    outcome,
    table: withoutSecrets(job.table),
    asOf,
    exportId,
    complete: isComplete(job) && state.request.restore === undefined,
    sourceParts: unloadedParts(state.source),
    // The job's own table is part 0.
    targetParts: [0, ...unloadedParts(state.target).map((part) => part + 1)],
    hasReferences: Object.values(state.references).some(({ staged }) => !staged),
    buckets,
    approvalTimeoutMs: job.guards.approvalTimeoutMs,
  };
}
