import type { Decision, RunResult } from '../src/model/run';
import type { HeldRun, Judged, RunSteps } from '../src/model/steps';
import { reconcile, type RunControl } from './reconcile-steps';
import { expired, refused } from './verdict';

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
  const wasShown = ({ changes, holdReasons }: Judged): boolean =>
    held.sameBase && tries === 1 && JSON.stringify([changes, holdReasons]) === JSON.stringify([held.changes, reasons]);
  const approving: RunControl = {
    ...control,
    prepared: (prepared) => (tries++, control.prepared(prepared)),
    hold: async (announce, judged) =>
      wasShown(judged) ? { kind: 'approved', decision } : control.hold(announce, judged),
  };
  return reconcile(steps, request, approving, run);
}
