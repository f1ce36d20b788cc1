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
import type { VacuumRequest, VacuumResult } from '../src/model/run';
import type { WorkOutcome } from '../src/model/work';
import { callActivity } from './activities';
import { isFloodproof } from './compat/first-release';
import { setDatasetHandlers } from './dataset-handlers';
import { type DatasetEvent, reduce } from './dataset-reducer';
import {
  carriedOver,
  type DatasetState,
  type Entry,
  entryOf,
  expiryOf,
  heldEntry,
  isParked,
  nextEntry,
  statusOf,
  type Task,
} from './dataset-state';
import { taskRunner } from './dataset-tasks';
import { failureOf } from './failures';
import { STATUS_MEMO, verdictSignal, workflowIdOfWork } from './messages';
import { reconcileRun } from './run';

/** The lengths of history, in events, at which the workflow tries harder to continue as new. */
const RENEW = {
  /** Every command replays the history, so it is kept short. */
  whenIdle: 200,
  /** Steady signals or runs leave no idle moment, so unfinished tasks are carried over. */
  whenBusy: 600,
  /** Children cannot be carried over. If holds never let up, new work waits until they have ended. */
  afterDraining: 20_000,
};
/** Half of what Temporal allows. From here on, too, new work waits. */
const MAX_HISTORY_BYTES = 25e6;
const MAX_TASK_BYTES = 300_000;

/** One for each job. It runs exports one at a time, drops repeats, keeps the holds and lists the versions. */
export async function reconcileDataset(
  input: Pick<DatasetState, 'job'> & Partial<DatasetState>,
  unfinished: Task[] = [],
): Promise<void> {
  let state: DatasetState = { entries: [], ended: [], ...input };
  const { workflowId: datasetId } = workflowInfo();
  const floodproof = isFloodproof();
  const tasks = taskRunner(state.job, dispatch, floodproof);
  const children = new Map<string, CancellationScope>();
  let closing = false;

  const olderThan = (events: number): boolean => workflowInfo().historyLength > events;
  const next = (): Entry | undefined =>
    nextEntry(state, !olderThan(RENEW.afterDraining) && workflowInfo().historySize < MAX_HISTORY_BYTES);
  const idle = (): boolean => tasks.pending.size === 0;
  const overdue = (): boolean =>
    floodproof && olderThan(RENEW.whenBusy) && JSON.stringify(carriedOver(tasks.pending)).length < MAX_TASK_BYTES;
  const canRenew = (): boolean => olderThan(RENEW.whenIdle) && children.size === 0 && (idle() || overdue());
  const resting = (): boolean => !next() && idle() && state.entries.every((entry) => entry.state !== 'running');

  function dispatch(event: DatasetEvent): void {
    const [reduced, ...effects] = reduce(state, event, new Date().toISOString());
    state = reduced;
    for (const effect of effects) {
      if (effect.kind === 'publishStatus') upsertMemo({ [STATUS_MEMO]: statusOf(state) });
      else if (effect.kind === 'cancelChild') children.get(effect.id)?.cancel();
      else tasks.start(effect);
    }
  }

  function startChild(entry: Entry): void {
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

  /** Lets one entry work until it ends or is parked. */
  async function giveTurn(entry: Entry): Promise<void> {
    dispatch({ kind: 'turnGiven', id: entry.id });
    if (!isParked(entry)) startChild(entry);
    else {
      const run = getExternalWorkflowHandle(workflowIdOfWork(datasetId, entry.id));
      // A run that was terminated cannot be told, and ends its entry by itself.
      await run.signal(verdictSignal, entry.verdict ?? { kind: 'resumed' }).catch(() => undefined);
    }
    await condition(() => entryOf(state, entry.id)?.state !== 'running');
  }

  async function renew(): Promise<void> {
    // Most tasks end within this time, and so are not done twice.
    if (!idle()) await condition(idle, '2s');
    if (!canRenew()) return;
    closing = true;
    await condition(() => allHandlersFinished() && (floodproof || idle()));
    // The memo, from which the status is read, is not carried over by itself.
    const continueAsNew = makeContinueAsNewFunc<typeof reconcileDataset>({ memo: { [STATUS_MEMO]: statusOf(state) } });
    await continueAsNew({ ...state, ended: carriedOver(state.ended) }, carriedOver(tasks.pending));
  }

  unfinished.forEach(tasks.start);
  dispatch({ kind: 'started' });
  setDatasetHandlers({ state: () => state, dispatch, closing: () => closing, resting });

  for (;;) {
    if (canRenew()) await renew();
    dispatch({ kind: 'timePassed' });
    const entry = next();
    const expiry = expiryOf(heldEntry(state));
    if (entry) await giveTurn(entry);
    else if (!expiry) await condition(() => next() !== undefined || canRenew());
    else await condition(() => next() !== undefined || !heldEntry(state), Date.parse(expiry) - Date.now());
  }
}

function execute(state: DatasetState, { id, work }: Entry, datasetId: string): Promise<WorkOutcome> {
  const workflowId = workflowIdOfWork(datasetId, id);
  if ('vacuum' in work) {
    const activeRuns = state.entries.map((entry) => entry.id);
    return executeChild(reconcileVacuum, { workflowId, args: [{ ...work.vacuum, activeRuns }] });
  }
  const held = heldEntry(state)?.parked;
  const ahead = held && { runId: held.runId, asOf: held.asOf };
  return executeChild(reconcileRun, {
    workflowId,
    args: [{ ...work, datasetId, ahead }],
    staticSummary: `Reconcile ${state.job}`,
    // A worker that takes over must replay the run, which for hundreds of jobs takes longer than the default allows.
    workflowTaskTimeout: state.isGroup && '1m',
  });
}

/** Removes unneeded files. A job's dataset workflow starts it between runs. */
export function reconcileVacuum(request: VacuumRequest): Promise<VacuumResult> {
  return callActivity('vacuum', request, 'Remove unneeded files');
}
