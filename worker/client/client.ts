import { randomUUID } from 'node:crypto';
import { type Client, type WorkflowHandle, WorkflowNotFoundError } from '@temporalio/client';
import { addressOf, type JobAddress, shortHash } from '../../activities/job-address';
import { isLoaded, type JobSource } from '../../activities/job-registry';
import { grant, withPermits } from '../../activities/owner/permits';
import { privilegesOfWorkflow } from '../../activities/owner/privileges';
import type { Extensions } from '../../src/jobs/extensions';
import { loadJobOrGroup } from '../../src/jobs/group/load-group';
import { requireSingleJob } from '../../src/jobs/load-job';
import type { Adoption } from '../../src/model/adoption';
import { alterationOf, type AlterOptions } from '../../src/model/alteration';
import type { DatasetSpec } from '../../src/model/dataset';
import { InputError, present } from '../../src/model/errors';
import type { CheckInput, CheckSummary, CompareInput, CompareSummary } from '../../src/model/inspection';
import type { Reversal } from '../../src/model/reversal';
import type { PublishOutcome } from '../../src/model/publishing';
import { type RunRequest, runIdAt } from '../../src/model/run';
import type { VacuumResult } from '../../src/model/vacuum';
import { parseTime } from '../../src/model/time';
import type { BackfillInput, DatasetStatus, ExportInput, RunOutcome, VersionSummary } from '../../src/model/work';
import { isFailure } from '../../src/model/work';
import { withEngine } from '../../src/sql/engine';
import type { EraseOptions } from '../../src/runs/erase/request';
import { resolveLocation, withoutSecrets } from '../../src/storage/location';
import type * as workflows from '../../workflows/index';
import { cancelSignal, versionsQuery } from '../../workflows/messages';
import { submitAndWait, readStatus } from './dataset-client';
import { type DecisionOptions, prepareDecision } from './decisions';
import { publishNow } from './publish';
import { type JobSchedule, scheduleOf } from './schedules';
import { type VacuumOptions, vacuumRequest } from './vacuum';

type Workflows = Omit<typeof workflows, 'reconcileWith'>;

/** The options of `reconcile run`. */
export type RunOptions = Partial<
  Omit<
    RunRequest,
    'job' | 'workflowId' | 'triggered' | 'driven' | 'member' | 'restore' | 'adopt' | 'alter' | 'erase' | 'revert'
  >
>;

/** The options of `reconcile adopt`. */
export type AdoptOptions = Omit<Adoption, 'dataset'> & Pick<RunOptions, 'dryRun' | 'author'>;

/** The options of `reconcile revert`. */
export type RevertOptions = Omit<Reversal, 'version'> & Pick<RunOptions, 'runId' | 'dryRun'>;

export type { DecisionOptions };

/**
 * Relative paths are resolved against the working folder, and a worker must be serving the job. The methods that return
 * a `RunOutcome` do not throw when the run fails: they return a `RunFailure`, with the status `failed` or `cancelled`.
 */
export interface ReconcileClient {
  /** The job's workflow id and task queue in Temporal. */
  readonly address: JobAddress;
  /** Manages the job's Temporal Schedule. */
  readonly schedule: JobSchedule;
  /** Reconciles the export as a new one, and waits until the run ends or is held. */
  run(options?: RunOptions): Promise<RunOutcome>;
  /**
   * Starts `reconcileExport` and returns its handle. Call it when the export is complete, or with `wait` when it soon
   * will be. Repeated calls for one export give one version.
   */
  notify(options?: Omit<ExportInput, 'job'>): Promise<WorkflowHandle<Workflows['reconcileExport']>>;
  /** Starts a backfill, or joins the one that is running for the same exports, and returns its handle. */
  backfill(options: Omit<BackfillInput, 'job'>): Promise<WorkflowHandle<Workflows['reconcileBackfill']>>;
  /** Approves the held run, and waits for its result. */
  approve(options: DecisionOptions): Promise<RunOutcome>;
  /** Rejects the held run, and waits for its result. */
  reject(options: DecisionOptions): Promise<RunOutcome>;
  /** Stops a run that is queued, running or held. Nothing is committed, unless the commit was made already. */
  cancel(runId: string): Promise<void>;
  /** Makes an old snapshot current, as a new version. */
  restore(version: number, options?: Pick<RunOptions, 'runId' | 'dryRun' | 'author'>): Promise<RunOutcome>;
  /** Makes an existing SCD2 table the job's first version. */
  adopt(dataset: string | DatasetSpec, options?: AdoptOptions): Promise<RunOutcome>;
  /** Renames or drops columns in all of the history, or ends their masking, as a new version. */
  alter(options: AlterOptions): Promise<RunOutcome>;
  /**
   * Removes keys from every file under the table, and drops their rows from later exports. The caller needs access to
   * the store.
   */
  erase(options: EraseOptions): Promise<RunOutcome>;
  /** Takes one version's export back, so that the history reads as if it had never come. */
  revert(version: number, options: RevertOptions): Promise<RunOutcome>;
  /**
   * Brings the published tables up to date, as every commit does. It returns `published`, and in `reasons` a message
   * for each table that still lags.
   */
  publish(): Promise<PublishOutcome>;
  /** Removes the files that no version and no run needs. */
  vacuum(options?: VacuumOptions): Promise<VacuumResult>;
  /** Runs `reconcileCompare`, and waits for its result. */
  compare(options?: Omit<CompareInput, 'job'>): Promise<CompareSummary>;
  /** Runs `reconcileCheck`, and waits for its result. */
  check(options?: Omit<CheckInput, 'job'>): Promise<CheckSummary>;
  /** Returns what is running, queued, held or late. This needs no worker. */
  status(): Promise<DatasetStatus>;
  /** Returns the last 100 versions that Temporal knows of, oldest first. The function `history` has them all. */
  versions(): Promise<VersionSummary[]>;
}

export function newRunId(): string {
  return runIdAt(new Date(), randomUUID());
}

/** Returns a client for one job, given as the path of its file or as that file's content. */
export async function reconcileClient(
  client: Client,
  source: JobSource,
  extensions?: Partial<Extensions>,
): Promise<ReconcileClient> {
  const loaded = isLoaded(source) ? source : await loadJobOrGroup(source, extensions);
  const address = addressOf(loaded);
  const { job, datasetId, taskQueue } = address;
  const dataset = client.workflow.getHandle(datasetId);

  async function start<Name extends keyof Workflows>(
    name: Name,
    id: string,
    input: Parameters<Workflows[Name]>[0],
  ): Promise<WorkflowHandle<Workflows[Name]>> {
    const options = { workflowId: `${datasetId}/${id}`, taskQueue, args: [input] };
    const permit = { workflowId: options.workflowId, privileges: privilegesOfWorkflow(name, input) };
    await withPermits(client, address, (folder) => grant(folder, permit));
    return client.workflow.start(name, { ...options, workflowIdConflictPolicy: 'USE_EXISTING' });
  }

  function run({ runId = newRunId(), ...options }: Partial<RunRequest>): Promise<RunOutcome> {
    return submitAndWait(client, address, {
      request: { ...normalizeExportOptions(options), job, runId },
    }) as Promise<RunOutcome>;
  }

  async function decideHeld(approved: boolean, options: DecisionOptions): Promise<RunOutcome> {
    return (await prepareDecision(client, loaded, approved, options)).send();
  }

  return {
    address,
    schedule: scheduleOf(client, loaded),
    run: async (options = {}) => run(options),
    restore: (version, options) => run({ ...options, restore: version }),
    adopt: async (dataset, options = {}) => run(adoptionRequest(dataset, options)),
    alter: async (options) => run({ alter: alterationOf(options), dryRun: options.dryRun }),
    async erase(options) {
      const { by, reason, lift, dryRun } = options;
      const runId = newRunId();
      const { stageKeys } = await import('../../src/runs/erase/request.js');
      await withEngine({}, (engine) => stageKeys(engine, requireSingleJob(loaded), runId, options));
      return run({ runId, erase: { by, reason, lift }, dryRun });
    },
    revert: (version, { by, reason, runId, dryRun }) => run({ runId, revert: { version, by, reason }, dryRun }),
    notify: async (options = {}) =>
      start('reconcileExport', `export-${newRunId()}`, { ...normalizeExportOptions(options), job }),
    async backfill({ exports, outOfOrder, approve }) {
      const input = { job, exports: exports.map(normalizeExportOptions), outOfOrder, approve };
      return start('reconcileBackfill', `backfill-${shortHash(input)}`, input);
    },
    approve: (options) => decideHeld(true, options),
    reject: (options) => decideHeld(false, options),
    cancel: (runId) => dataset.signal(cancelSignal, runId),
    publish: () => publishNow(client, loaded),
    async vacuum(options = {}) {
      const vacuum = vacuumRequest(loaded, options);
      const outcome = await submitAndWait(client, address, { id: `vacuum-${newRunId()}`, vacuum });
      if (isFailure(outcome)) throw new Error(outcome.reasons.join('\n'));
      return outcome as VacuumResult;
    },
    async compare({ base, compare } = {}) {
      const input = { job, base: payloadPath(base), compare: payloadPath(compare) };
      return (await start('reconcileCompare', `compare-${newRunId()}`, input)).result();
    },
    async check({ source: data } = {}) {
      const input = { job, source: payloadPath(data) };
      return (await start('reconcileCheck', `check-${newRunId()}`, input)).result();
    },
    status: () => readStatus(client, address),
    versions: () =>
      dataset.query(versionsQuery).catch((error: unknown) => {
        if (error instanceof WorkflowNotFoundError) return [];
        throw error;
      }),
  };
}

export function adoptionRequest(given: string | DatasetSpec, options: AdoptOptions): Partial<RunRequest> {
  const { names, validFrom, validTo, endStep, closeOpenRows, drop, dryRun } = options;
  const spec = typeof given === 'string' ? { path: given } : given;
  const dataset = { ...spec, path: present(payloadPath(spec.path), 'the path of the table') };
  const openEnd = options.openEnd === undefined ? undefined : parseTime(options.openEnd, 'open-end');
  return {
    adopt: { dataset, names, validFrom, validTo, openEnd, endStep, closeOpenRows, drop },
    dryRun,
    author: options.author,
  };
}

/**
 * Prepares an export's options for a payload: paths become absolute and may hold no secrets, and `asOf` becomes an ISO
 * time in UTC.
 */
export function normalizeExportOptions<Options extends { source?: string; mend?: string; asOf?: string }>(
  options: Options,
): Options {
  const asOf = options.asOf === undefined ? undefined : parseTime(options.asOf, 'as-of');
  return { ...options, source: payloadPath(options.source), mend: payloadPath(options.mend), asOf };
}

function payloadPath(path: string | undefined): string | undefined {
  if (path === undefined) return undefined;
  if (path.trim() === '') throw new InputError('The path of a dataset is empty. Name one, or leave the option out.');
  if (withoutSecrets(path) === path) return resolveLocation(process.cwd(), path);
  throw new InputError(
    `${withoutSecrets(path)} has a password or a query string, which Temporal would keep in its history. ` +
      'Put the address in the job file, as a ${VAR}.',
  );
}
