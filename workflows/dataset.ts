import {
  allHandlersFinished,
  CancellationScope,
  condition,
  executeChild,
  getExternalWorkflowHandle,
  makeContinueAsNewFunc,
  workflowInfo,
} from '@temporalio/workflow';
import type { VacuumRequest, VacuumResult } from '../src/model/run';
import type { WorkOutcome } from '../src/model/work';
import { callActivity } from './activities';
import { openDesk } from './dataset-desk';
import { expireIfDue, setDatasetHandlers, timeLeft } from './dataset-handlers';
import { carriedOver, type DatasetState, type Entry, heldEntry, nextEntry, statusOf } from './dataset-state';
import { failureOf } from './failures';
import { STATUS_MEMO, verdictSignal, workflowIdOfWork } from './messages';
import { reconcileRun } from './run';

/** Every command replays the history, so it is kept short. */
const RENEW_AFTER_EVENTS = 200;
/** Children cannot be carried over. If holds never let up, new work waits until they have ended. */
const DRAIN_AFTER_EVENTS = 20_000;

/** One for each job. It runs exports one at a time, drops repeats, keeps the holds and lists the versions. */
export async function reconcileDataset(input: Pick<DatasetState, 'job'> & Partial<DatasetState>): Promise<void> {
  const state: DatasetState = { entries: [], ended: [], ...input };
  const { workflowId: datasetId } = workflowInfo();
  const desk = openDesk(state);
  const scopes = new Map<Entry, CancellationScope>();
  let closing = false;

  const olderThan = (events: number): boolean => workflowInfo().historyLength > events;
  const next = (): Entry | undefined => nextEntry(state, !olderThan(DRAIN_AFTER_EVENTS));
  const canRenew = (): boolean => olderThan(RENEW_AFTER_EVENTS) && scopes.size === 0 && !desk.busy();

  function begin(entry: Entry): void {
    const scope = new CancellationScope();
    scopes.set(entry, scope);
    void scope
      .run(() => execute(state, entry, datasetId))
      .catch((error: unknown) => failureOf(error, { job: state.job, runId: entry.id }))
      .then((outcome) => {
        scopes.delete(entry);
        desk.end(entry, outcome);
      });
  }

  /** Lets one entry work until it ends or is parked. */
  async function giveTurn(entry: Entry): Promise<void> {
    const verdict = entry.state === 'queued' ? undefined : (entry.verdict ?? 'resume');
    Object.assign(entry, { state: 'running', since: new Date().toISOString(), parked: undefined, verdict: undefined });
    desk.publish();
    if (verdict) {
      const run = getExternalWorkflowHandle(workflowIdOfWork(datasetId, entry.id));
      // A run that was terminated cannot be told, and ends its entry by itself.
      await run.signal(verdictSignal, verdict).catch(() => undefined);
    } else begin(entry);
    await condition(() => entry.state !== 'running' || !scopes.has(entry));
  }

  if (!state.versions) desk.readVersions();
  setDatasetHandlers(state, desk, {
    closing: () => closing,
    resting: () => !next() && !desk.busy() && state.entries.every((entry) => entry.state !== 'running'),
    cancel: (entry) => scopes.get(entry)?.cancel(),
  });

  for (;;) {
    if (canRenew()) {
      closing = true;
      await condition(() => allHandlersFinished() && !desk.busy());
      // The memo, from which the status is read, is not carried over by itself.
      await makeContinueAsNewFunc<typeof reconcileDataset>({ memo: { [STATUS_MEMO]: statusOf(state) } })(
        carriedOver(state),
      );
    }
    expireIfDue(heldEntry(state));
    const entry = next();
    const left = timeLeft(heldEntry(state));
    if (entry) await giveTurn(entry);
    else if (left === undefined) await condition(() => next() !== undefined || canRenew());
    else await condition(() => next() !== undefined || !heldEntry(state), left);
  }
}

function execute(state: DatasetState, { id, work }: Entry, datasetId: string): Promise<WorkOutcome> {
  const workflowId = workflowIdOfWork(datasetId, id);
  if ('vacuum' in work) {
    const activeRuns = state.entries.map((entry) => entry.id);
    return executeChild(reconcileVacuum, { workflowId, args: [{ ...work.vacuum, activeRuns }] });
  }
  const { request, expect, driver, decision } = work;
  const held = heldEntry(state)?.parked;
  const ahead = held && { runId: held.runId, asOf: held.asOf };
  return executeChild(reconcileRun, {
    workflowId,
    args: [{ datasetId, request, expect, driver, decision, ahead }],
    staticSummary: `Reconcile ${state.job}`,
  });
}

/** Removes unneeded files. A job's dataset workflow starts it between runs. */
export function reconcileVacuum(request: VacuumRequest): Promise<VacuumResult> {
  return callActivity('vacuum', request, 'Remove unneeded files');
}
