import {
  allHandlersFinished,
  CancellationScope,
  condition,
  executeChild,
  getExternalWorkflowHandle,
  makeContinueAsNewFunc,
  upsertMemo,
  workflowInfo,
} from '@temporalio/workflow';
import type { VacuumRequest, VacuumResult } from '../src/model/vacuum';
import type { SpanId, WorkOutcome } from '../src/model/work';
import { callActivity } from './activities';
import { continuesAsNewWhileBusy } from './compat/first-release';
import { suspendsParkedRuns } from './compat/open-holds';
import { setDatasetHandlers } from './dataset-handlers';
import { lineageTasks } from './dataset-lineage';
import { isRetryDue, retryTimeOf } from './dataset-publishing';
import { type DatasetEvent, reduce } from './dataset-reducer';
import {
  carriedOver,
  type DatasetState,
  type QueueEntry,
  entryOf,
  expiryOf,
  hasVerdict,
  heldEntry,
  isParked,
  nextEntry,
  statusOf,
  type Task,
} from './dataset-state';
import { taskRunner } from './dataset-tasks';
import { failureOf } from './failures';
import { STATUS_MEMO, suspendSignal, verdictSignal, workflowIdOfWork } from './messages';
import { underSpan } from './opentelemetry';
import { reconcileRun } from './run';
import { canSuspend, hasRoomToWait, restartOf } from './suspension';
import { beginTrace } from './tracing';

/** The history lengths, in events, at which the workflow continues as new, with increasing urgency. */
const CONTINUE_AS_NEW_AT = {
  /** Each CLI command that runs its own worker replays this history, so the history is kept short. */
  whenIdle: 200,
  /** A steady stream of signals or runs leaves no idle moment, so unfinished tasks move to the next execution. */
  whenBusy: 600,
  /**
   * Child workflows cannot move to the next execution, and some runs cannot be suspended. Past this length, no new work
   * starts until they have all ended.
   */
  afterDraining: 20_000,
};
/** Half of Temporal's limit on the size of a history. Past this size, too, no new work starts. */
const MAX_HISTORY_BYTES = 25e6;
/** Unfinished tasks are passed to the next execution in a payload, so they move only if they are smaller than this. */
const MAX_TASK_BYTES = 300_000;

type DatasetInput = Pick<DatasetState, 'job'> & Partial<DatasetState>;

/**
 * The long-lived workflow that is a job's queue. It runs exports one at a time, drops duplicates, tracks the runs that
 * are held for approval, and remembers the latest versions.
 */
export function reconcileDataset(input: DatasetInput, unfinished: Task[] = []): Promise<void> {
  // This workflow outlives the caller that happened to start it, and must not go on adding to that caller's trace.
  return underSpan(undefined, () => serveQueue(input, unfinished));
}

async function serveQueue(input: DatasetInput, unfinished: Task[]): Promise<void> {
  let state: DatasetState = { entries: [], ended: [], ...input };
  const { workflowId: datasetId } = workflowInfo();
  const continuesWhileBusy = continuesAsNewWhileBusy();
  const tasks = taskRunner(state.job, dispatch, continuesWhileBusy);
  const children = new Map<string, CancellationScope>();
  let closing = false;

  const historyExceeds = (events: number): boolean => workflowInfo().historyLength > events;
  const next = (): QueueEntry | undefined =>
    nextEntry(
      state,
      !historyExceeds(CONTINUE_AS_NEW_AT.afterDraining) &&
        workflowInfo().historySize < MAX_HISTORY_BYTES &&
        hasRoomToWait(state),
    );
  const idle = (): boolean => tasks.pending.size === 0;
  const mayCarryTasksOver = (): boolean =>
    continuesWhileBusy &&
    historyExceeds(CONTINUE_AS_NEW_AT.whenBusy) &&
    JSON.stringify(carriedOver(tasks.pending)).length < MAX_TASK_BYTES;
  // A verdict must be carried out before continuing as new: whoever decided waits in an update, which only this
  // execution can answer.
  const hasPendingVerdict = (): boolean => state.entries.some(hasVerdict);
  const canContinueAsNew = (): boolean =>
    historyExceeds(CONTINUE_AS_NEW_AT.whenIdle) &&
    children.size === 0 &&
    !hasPendingVerdict() &&
    (idle() || mayCarryTasksOver());
  // A suspended run must compute its changes again when it is approved. So runs are suspended only once Temporal itself
  // suggests continuing as new.
  const shouldSuspend = (): boolean =>
    historyExceeds(CONTINUE_AS_NEW_AT.whenIdle) &&
    workflowInfo().continueAsNewSuggested &&
    canSuspend(state) &&
    suspendsParkedRuns();
  const resting = (): boolean =>
    !next() &&
    idle() &&
    state.entries.every((entry) => entry.state !== 'running') &&
    !isRetryDue(state, new Date().toISOString());

  function dispatch(event: DatasetEvent): void {
    const now = new Date().toISOString();
    const [reduced, ...effects] = reduce(state, event, now);
    effects.push(...lineageTasks(state, event, now));
    state = reduced;
    for (const effect of effects) {
      if (effect.kind === 'publishStatus') upsertMemo({ [STATUS_MEMO]: statusOf(state) });
      else if (effect.kind === 'cancelChild') children.get(effect.id)?.cancel();
      else tasks.start(effect);
    }
  }

  function startChild(entry: QueueEntry): void {
    const { id } = entry;
    const scope = new CancellationScope();
    children.set(id, scope);
    void scope
      .run(() => execute(state, entry, datasetId))
      .catch((error: unknown) => failureOf(error, { job: state.job, runId: id }))
      .then((outcome) => {
        children.delete(id);
        dispatch({ kind: 'ended', id, outcome });
      });
  }

  /** Starts or resumes one entry, and waits until it ends or is parked (held, or waiting behind a held run). */
  async function runEntry(entry: QueueEntry, trace: SpanId | undefined): Promise<void> {
    dispatch({ kind: 'turnGiven', id: entry.id, trace });
    if (!isParked(entry) || entry.suspended || entry.verdict?.kind === 'cancelled') startChild(entry);
    else {
      const run = getExternalWorkflowHandle(workflowIdOfWork(datasetId, entry.id));
      // Signalling a terminated run fails. That is harmless: `startChild` sees the child end, and removes its entry.
      await run.signal(verdictSignal, entry.verdict ?? { kind: 'resumed' }).catch(() => undefined);
    }
    await condition(() => entryOf(state, entry.id)?.state !== 'running');
  }

  /** All the turns of an entry, before and after a hold, go in one trace. */
  function runInOwnTrace(entry: QueueEntry): Promise<void> {
    const trace = entry.trace ?? beginTrace(state.job, entry.work);
    return underSpan(trace, () => runEntry(entry, trace));
  }

  /** Waits for new work, for the expiry of a hold, or for the time to retry publishing. */
  function awaitWork(): Promise<unknown> {
    const expiry = expiryOf(heldEntry(state));
    const retryAt = retryTimeOf(state);
    const hasChanged = (): boolean =>
      next() !== undefined ||
      retryTimeOf(state) !== retryAt ||
      (expiry !== undefined && !heldEntry(state)) ||
      shouldSuspend() ||
      canContinueAsNew();
    const waits = [expiry, retryAt].flatMap((time) => (time ? Date.parse(time) - Date.now() : []));
    return waits.length > 0 ? condition(hasChanged, Math.max(1, Math.min(...waits))) : condition(hasChanged);
  }

  async function suspendParkedRuns(): Promise<void> {
    dispatch({ kind: 'suspended' });
    for (const id of children.keys()) {
      const run = getExternalWorkflowHandle(workflowIdOfWork(datasetId, id));
      // The signal fails only if the run has just ended.
      void run.signal(suspendSignal).catch(() => undefined);
    }
    await condition(() => children.size === 0);
  }

  async function tryContinueAsNew(): Promise<void> {
    // Most tasks finish within this wait, and then need not be repeated by the next execution.
    if (!idle()) await condition(idle, '2s');
    if (!canContinueAsNew()) return;
    closing = true;
    await condition(() => hasPendingVerdict() || (allHandlersFinished() && (continuesWhileBusy || idle())));
    if (hasPendingVerdict()) {
      closing = false;
      return;
    }
    // Clients read the job's status from the memo, which continue-as-new does not keep unless it is passed.
    const continueAsNew = makeContinueAsNewFunc<typeof reconcileDataset>({ memo: { [STATUS_MEMO]: statusOf(state) } });
    await continueAsNew({ ...state, ended: carriedOver(state.ended) }, carriedOver(tasks.pending));
  }

  unfinished.forEach(tasks.start);
  dispatch({ kind: 'started' });
  setDatasetHandlers({ state: () => state, dispatch, closing: () => closing, resting });

  for (;;) {
    if (shouldSuspend()) await suspendParkedRuns();
    if (canContinueAsNew()) await tryContinueAsNew();
    dispatch({ kind: 'timePassed' });
    const entry = next();
    await (entry ? runInOwnTrace(entry) : awaitWork());
  }
}

function execute(state: DatasetState, entry: QueueEntry, datasetId: string): Promise<WorkOutcome> {
  const { id, work } = entry;
  const workflowId = workflowIdOfWork(datasetId, id);
  if ('publish' in work) return callActivity('publish', work.publish, 'Publish');
  if ('vacuum' in work) {
    const activeRuns = state.entries.map((entry) => entry.id);
    return executeChild(reconcileVacuum, { workflowId, args: [{ ...work.vacuum, activeRuns }] });
  }
  // The new run is told of any run that is held for approval, since it may have to wait behind that one.
  const held = heldEntry(state)?.parked;
  const ahead = held && { runId: held.runId, asOf: held.asOf };
  const input = isParked(entry) ? restartOf(entry, work) : { ...work, ahead };
  return executeChild(reconcileRun, {
    workflowId,
    args: [{ ...input, datasetId }],
    staticSummary: `Reconcile ${state.job}`,
    // A worker that takes over must replay the run, which for hundreds of jobs takes longer than the default allows.
    workflowTaskTimeout: state.isGroup && '1m',
  });
}

/** Removes unneeded files. A job's dataset workflow starts it between runs. */
export function reconcileVacuum(request: VacuumRequest): Promise<VacuumResult> {
  return callActivity('vacuum', request, 'Remove unneeded files');
}
