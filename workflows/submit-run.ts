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
import type { Driver, RunOutcome } from '../src/model/work';
import { callLocalActivity } from './activities';
import { cancelSignal, type PhaseReport, phaseSignal, replySignal } from './messages';

/** Submitting the work again is harmless, and revives it if the dataset workflow was terminated. */
const REMIND_AFTER = '6h';

interface Inbox {
  onReply(outcome: RunOutcome): void;
  onPhase?: (report: PhaseReport) => void;
}

/** By ticket. A workflow has one handler for each signal, and may wait for several runs at once. */
const inboxes = new Map<string, Inbox>();

export type NewRequest = Omit<RunRequest, 'runId'> & { runId?: string };

export interface SubmitOptions {
  expect?: string;
  returnWhenHeld?: boolean;
  /** Makes this workflow the run's driver, and is told of each phase. */
  onPhase?: Inbox['onPhase'];
}

/** Queues a run in its job's dataset workflow and waits for the outcome. Cancelling the wait cancels the run. */
export async function submitRun(given: NewRequest, options: SubmitOptions): Promise<RunOutcome> {
  const { workflowId, runId: executionId } = workflowInfo();
  const request = { ...given, runId: given.runId ?? runIdAt(new Date(), uuid4()) };
  const listener = { workflowId, ticket: request.runId };
  const driver: Driver | undefined = options.onPhase && { workflowId, executionId };
  const work = { request, expect: options.expect, listener, driver };
  let outcome: RunOutcome | undefined;
  inboxes.set(listener.ticket, {
    onPhase: options.onPhase,
    onReply(reply) {
      if (options.returnWhenHeld || reply.status !== 'awaiting-approval') outcome = reply;
      // If the export was a repeat, the run that stands for it is the one to ask after.
      request.runId = reply.runId;
    },
  });
  setHandler(replySignal, (reply) => inboxes.get(reply.ticket)?.onReply(reply.outcome));
  setHandler(phaseSignal, (report) => inboxes.get(report.ticket)?.onPhase?.(report));

  let datasetId: string | undefined;
  try {
    do
      datasetId = await CancellationScope.nonCancellable(() =>
        callLocalActivity('signalDataset', { job: request.job, work }),
      );
    while (!(await condition(() => outcome !== undefined, REMIND_AFTER)));
    return present(outcome, "the run's outcome");
  } catch (error) {
    if (isCancellation(error) && datasetId) {
      const dataset = getExternalWorkflowHandle(datasetId);
      await CancellationScope.nonCancellable(() => dataset.signal(cancelSignal, listener.ticket));
    }
    throw error;
  } finally {
    inboxes.delete(listener.ticket);
  }
}
