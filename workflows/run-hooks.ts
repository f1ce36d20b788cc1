import { CancellationScope, log, upsertSearchAttributes } from '@temporalio/workflow';
import type { RunSetup } from '../src/model/activities';
import type { RunRequest } from '../src/model/run';
import type { Prepared } from '../src/model/steps';
import type { RunOutcome } from '../src/model/work';
import { callActivity } from './activities';
import type { RunControl } from './attempt';

type Plan = Prepared & RunSetup;

export interface HookedControl extends RunControl {
  /** Undefined until the run is prepared. */
  plan(): Plan | undefined;
  ended(outcome: RunOutcome): Promise<void>;
}

/** Adds what others see of the run: its search attributes, and the job's `on-commit` workflow. */
export function withHooks(control: RunControl, { job, dryRun }: RunRequest): HookedControl {
  let plan: Plan | undefined;

  function show(status: RunOutcome['status'] | 'running'): void {
    const registered = plan?.searchAttributes ?? [];
    if (!plan || registered.length === 0) return;
    const pairs = [
      { key: { name: 'ReconcileJob', type: 'KEYWORD' }, value: job },
      { key: { name: 'ReconcileStatus', type: 'KEYWORD' }, value: status },
      { key: { name: 'ReconcileAsOf', type: 'DATETIME' }, value: new Date(plan.asOf) },
    ] as const;
    upsertSearchAttributes(pairs.filter(({ key }) => registered.includes(key.name)));
  }

  return {
    ...control,
    plan: () => plan,
    async prepared(latest: Plan) {
      plan = latest;
      await control.prepared(latest);
      show('running');
      if (latest.onCommit && !dryRun) await callActivity('startOnCommit', { job }, 'Catch up on on-commit');
    },
    async hold(announce, judged) {
      show('awaiting-approval');
      const verdict = await control.hold(announce, judged);
      show('running');
      return verdict;
    },
    async ended(outcome) {
      show(outcome.status);
      if (!plan?.onCommit || outcome.status !== 'committed') return;
      const committed = outcome.version ?? undefined;
      // The version is committed whatever happens here, and the next run makes up for a start that failed.
      await CancellationScope.nonCancellable(() =>
        callActivity('startOnCommit', { job, committed }, 'Start on-commit'),
      ).catch((error: unknown) => log.warn('Could not start the on-commit workflow', { job, error: String(error) }));
    },
  };
}
