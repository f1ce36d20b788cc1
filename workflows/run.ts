import {
  CancellationScope,
  isCancellation,
  log,
  setHandler,
  TemporalFailure,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import type { RunSetup } from '../src/model/activities';
import type { RunResult } from '../src/model/run';
import type { Prepared } from '../src/model/steps';
import { isFailure, type RunOutcome } from '../src/model/work';
import { callActivity } from './activities';
import { failureOf, runFailed } from './failures';
import { progressQuery } from './messages';
import { reconcile, type RunControl } from './reconcile-steps';
import { controlRun, type RunInput } from './run-control';
import { decideStored } from './stored-hold';
import { trackSteps } from './tracked-steps';

type Plan = Prepared & RunSetup;

/** One reconciliation. A job's dataset workflow starts it; others use `reconcileExport` or `reconcileWith`. */
export async function reconcileRun(input: RunInput): Promise<RunResult> {
  const request = { ...input.request, workflowId: workflowInfo().workflowId };
  const { job, runId } = request;
  const tracked = trackSteps({ expect: input.expect, ahead: input.ahead?.runId });
  let plan: Plan | undefined;
  const control = observed(controlRun(input), request, (latest) => (plan = latest));
  setHandler(progressQuery, tracked.progress);
  // If this fails, the stored run is not ours to give up.
  const held = input.decision && (await callActivity('readHeldRun', { job, runId }, 'Read the held run'));

  const scope = new CancellationScope();
  let outcome: RunOutcome;
  let cancellation: unknown;
  try {
    outcome = await scope.run(() =>
      held && input.decision
        ? decideStored(tracked.steps, held, input.decision, control)
        : reconcile(tracked.steps, request, control),
    );
  } catch (error) {
    // Any other error is a bug in this code. It fails the task only, so that a mended worker can go on.
    if (!(error instanceof TemporalFailure)) throw error;
    scope.cancel();
    if (isCancellation(error)) cancellation = error;
    const { asOf, exportId } = plan ?? request;
    const failure = failureOf(error, { job, runId, asOf, exportId });
    outcome = await CancellationScope.nonCancellable(async () => {
      await tracked.quiet();
      return callActivity('abandon', { failure, run: tracked.run() ?? held?.run }).catch(() => failure);
    });
  }

  describe(plan, job, outcome.status);
  if (isFailure(outcome)) throw cancellation ?? runFailed(outcome);
  if (plan?.onCommit && outcome.status === 'committed') await startOnCommit(job);
  return outcome;
}

/** Adds what others see of the run: its search attributes, and the job's `on-commit` workflow. */
function observed(control: RunControl, { job, dryRun }: RunInput['request'], keep: (plan: Plan) => void): RunControl {
  let plan: Plan | undefined;
  return {
    ...control,
    async prepared(latest: Plan) {
      keep((plan = latest));
      await control.prepared(latest);
      describe(plan, job, 'running');
      if (latest.onCommit && !dryRun) await callActivity('startOnCommit', { job }, 'Catch up on on-commit');
    },
    async hold(announce, judged) {
      describe(plan, job, 'awaiting-approval');
      const verdict = await control.hold(announce, judged);
      describe(plan, job, 'running');
      return verdict;
    },
  };
}

function describe(plan: Plan | undefined, job: string, status: RunOutcome['status'] | 'running'): void {
  if (!plan?.searchAttributes?.length) return;
  const pairs = [
    { key: { name: 'ReconcileJob', type: 'KEYWORD' }, value: job },
    { key: { name: 'ReconcileStatus', type: 'KEYWORD' }, value: status },
    { key: { name: 'ReconcileAsOf', type: 'DATETIME' }, value: new Date(plan.asOf) },
  ] as const;
  upsertSearchAttributes(pairs.filter(({ key }) => plan.searchAttributes?.includes(key.name)));
}

/** The version is committed whatever happens here, and the next run makes up for a start that failed. */
function startOnCommit(job: string): Promise<void> {
  return CancellationScope.nonCancellable(() => callActivity('startOnCommit', { job }, 'Start on-commit')).catch(
    (error: unknown) => log.warn('Could not start the on-commit workflow', { job, error: String(error) }),
  );
}
