import {
  CancellationScope,
  condition,
  getExternalWorkflowHandle,
  isCancellation,
  setHandler,
  uuid4,
  workflowInfo,
} from '@temporalio/workflow';
import { present } from '../src/model/errors';
import { runIdAt, type RunRequest } from '../src/model/run';
import type { RunOutcome } from '../src/model/work';
import { errands } from './activities';
import { cancelSignal, replySignal } from './messages';

/** Handing the work in again is harmless, and revives it if the dataset workflow was terminated. */
const REMIND_AFTER = '6h';

/** Queues a run in its job's dataset workflow and waits for the outcome. Cancelling the wait cancels the run. */
export async function handIn(
  given: Omit<RunRequest, 'runId'>,
  options: { expect?: string; returnWhenHeld?: boolean },
): Promise<RunOutcome> {
  const request = { ...given, runId: runIdAt(new Date(), uuid4()) };
  const listener = { workflowId: workflowInfo().workflowId, ticket: request.runId };
  const work = { request, expect: options.expect, listener };
  let outcome: RunOutcome | undefined;
  setHandler(replySignal, (reply) => {
    if (reply.ticket !== listener.ticket) return;
    if (options.returnWhenHeld || reply.outcome.status !== 'awaiting-approval') outcome = reply.outcome;
    // If the export was a repeat, the run that stands for it is the one to ask after.
    request.runId = reply.outcome.runId;
  });

  let datasetId: string | undefined;
  try {
    do datasetId = await CancellationScope.nonCancellable(() => errands.handIn({ job: request.job, work }));
    while (!(await condition(() => outcome !== undefined, REMIND_AFTER)));
    return present(outcome, "the run's outcome");
  } catch (error) {
    if (isCancellation(error) && datasetId) {
      const dataset = getExternalWorkflowHandle(datasetId);
      await CancellationScope.nonCancellable(() => dataset.signal(cancelSignal, listener.ticket));
    }
    throw error;
  }
}
