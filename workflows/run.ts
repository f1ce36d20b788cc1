import {
  CancellationScope,
  condition,
  getExternalWorkflowHandle,
  isCancellation,
  setHandler,
  TemporalFailure,
  workflowInfo,
} from '@temporalio/workflow';
import { present } from '../src/model/errors';
import type { RunRequest, RunResult } from '../src/model/run';
import type { Outcome, Prepared } from '../src/model/steps';
import { isFailure } from '../src/model/work';
import { reconcileActivities } from './activities';
import { failureOf, refusal, runFailed } from './failures';
import { parkedSignal, progressQuery, type Verdict, verdictSignal } from './messages';
import { type Overseer, reconcile } from './reconcile-steps';
import { trackSteps } from './tracked-steps';

/** One try at the most buckets and parts adds under 13,000 events, and Temporal ends a workflow at 51,200. */
const MAX_EVENTS_BEFORE_TRY = 35_000;

export interface RunInput {
  datasetId: string;
  request: RunRequest;
  expect?: string;
  /** The run that was held when this one began. */
  ahead?: { runId: string; asOf: string };
}

/** One reconciliation. A job's dataset workflow starts it; others start `reconcileExport`. */
export async function reconcileRun(input: RunInput): Promise<RunResult> {
  const request = { ...input.request, workflowId: workflowInfo().workflowId };
  const tracked = trackSteps({ expect: input.expect, ahead: input.ahead?.runId });
  const { overseer, prepared } = oversee(input);
  setHandler(progressQuery, tracked.progress);

  const scope = new CancellationScope();
  try {
    return await scope.run(() => reconcile(tracked.steps, request, overseer));
  } catch (error) {
    // Any other error is a bug in this code. It fails the task only, so that a mended worker can go on.
    if (!(error instanceof TemporalFailure)) throw error;
    scope.cancel();
    const { asOf, exportId } = prepared() ?? request;
    const failure = failureOf(error, { job: request.job, runId: request.runId, asOf, exportId });
    const outcome = await CancellationScope.nonCancellable(async () => {
      await tracked.quiet();
      return reconcileActivities.abandon({ failure, run: tracked.run() }).catch(() => failure);
    });
    if (!isFailure(outcome)) return outcome;
    throw isCancellation(error) ? error : runFailed(outcome);
  }
}

/** Holds and turns are the dataset workflow's to decide, so that an approval cannot race an expiry or a newer export. */
function oversee(input: RunInput): { overseer: Overseer; prepared(): Prepared | undefined } {
  let { ahead } = input;
  let prepared: Prepared | undefined;
  const verdicts: Verdict[] = [];
  setHandler(verdictSignal, (verdict) => void verdicts.push(verdict));

  async function park(state: 'held' | 'waiting', result: RunResult): Promise<Verdict> {
    await getExternalWorkflowHandle(input.datasetId).signal(parkedSignal, { state, result });
    await condition(() => verdicts.length > 0);
    return present(verdicts.shift(), 'the verdict');
  }

  const overseer: Overseer = {
    prepared(latest) {
      prepared = latest;
      if (latest.outcome || workflowInfo().historyLength < MAX_EVENTS_BEFORE_TRY) return;
      throw refusal('The run has had to compute again too often, since the table kept changing. Run it again.');
    },
    async awaitTurn(announce) {
      const { complete, asOf } = present(prepared, 'the prepared run');
      if (!ahead || (complete && asOf >= ahead.asOf)) return 'now';
      const result = await announce(`It is staged, and waits until run ${ahead.runId} is approved or rejected.`);
      ahead = undefined;
      return park('waiting', result);
    },
    async hold(announce) {
      const expiresAt = new Date(Date.now() + present(prepared, 'the prepared run').approvalTimeoutMs).toISOString();
      return (await park('held', await announce(expiresAt))) as Outcome;
    },
  };
  return { overseer, prepared: () => prepared };
}
