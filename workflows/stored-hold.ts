import type { ChangeCounts, Decision, RunResult } from '../src/model/run';
import type { HeldRun, RunSteps } from '../src/model/steps';
import type { RunControl } from './attempt';
import { reconcile } from './reconcile-steps';
import { expired, refused } from './verdict';

const UNSEEN = 'The changes are no longer those that its workflow agreed to. Run that workflow again.';

/**
 * Decides a run that is held in the store alone. Its staged export is computed again, and an approval counts if that
 * gives the changes that were shown. Otherwise the guards judge them anew.
 */
export function decideStored(
  steps: RunSteps,
  held: HeldRun,
  decision: Decision,
  control: RunControl,
): Promise<RunResult> {
  const { run, request, reasons, expiresAt } = held;
  if (expiresAt !== undefined && Date.parse(expiresAt) <= Date.parse(decision.at)) {
    return steps.report({ run, outcome: refused(expired(expiresAt), reasons) });
  }
  if (!decision.approved) return steps.report({ run, outcome: refused({ kind: 'rejected', decision }, reasons) });

  let tries = 0;
  const same = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);
  const wereShown = (changes: ChangeCounts): boolean => held.sameBase && tries === 1 && same(changes, held.changes);
  const approving: RunControl = {
    ...control,
    prepared: (prepared) => (tries++, control.prepared(prepared)),
    // The workflow that could veto the changes was lost with the rest, and cannot be asked about others.
    after: async ({ phase, result }) =>
      request.driven && phase === 'diff' && !wereShown(result.changes)
        ? { status: 'rejected', reasons: [UNSEEN] }
        : undefined,
    hold: async (announce, judged) =>
      wereShown(judged.changes) && same(judged.holdReasons, reasons)
        ? { kind: 'approved', decision }
        : control.hold(announce, judged),
  };
  return reconcile(steps, request, approving, run);
}
