import type { RunRequest, RunResult } from '../src/model/run';
import type { RunRef, RunSteps } from '../src/model/steps';
import { type Attempt, type AttemptEnd, EarlyEnd, type RunControl } from './attempt';
import { runGroup } from './group';
import { awaitApproval, check, commit, diff, load, plan, upkeep } from './phases';

/** A run that keeps losing the race for the next version gives up after this many tries. */
const MAX_TRIES = 5;

/** The export is checked, its bad rows are quarantined, its changes are worked out, and one version is committed. */
async function runPhases(attempt: Attempt): Promise<AttemptEnd> {
  const planned = await plan(attempt);
  if (attempt.request.adopt) return upkeep(attempt, planned, 'adopt');
  if (attempt.request.erase) return upkeep(attempt, planned, 'erase');
  if (planned.group) return runGroup(attempt);
  const loaded = await load(attempt, planned);
  const checked = await check(attempt, loaded);
  const diffed = await diff(attempt, checked);
  const decision = await awaitApproval(attempt, diffed);
  return commit(attempt, diffed, decision);
}

/** One reconciliation, from the export to the report. With `staged`, it begins with that run's export. */
export async function reconcile(
  steps: RunSteps,
  request: RunRequest,
  control: RunControl,
  staged?: RunRef,
): Promise<RunResult> {
  for (let [tries, again] = [1, staged]; ; tries++) {
    const prepared = await steps.prepare({ request, again });
    const end = await runPhases({ steps, request, control, prepared }).catch((error: unknown) => {
      if (error instanceof EarlyEnd) return error.end;
      throw error;
    });
    const { run } = end;
    if (end.kind === 'ended') return steps.report({ run, outcome: end.outcome });
    if (tries === MAX_TRIES) {
      const reasons = [`Another writer changed the table or the target first, ${MAX_TRIES} times over. Run it again.`];
      return steps.report({ run, outcome: { status: 'rejected', reasons } });
    }
    again = run;
  }
}
