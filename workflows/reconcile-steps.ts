import type { PhaseEnd } from '../src/model/phases';
import type { RunRequest, RunResult } from '../src/model/run';
import type { Judged, Outcome, Prepared, RowsRef, RunRef, RunSteps, Stage } from '../src/model/steps';
import { check, commit, diff, load } from './phases';

/** A run that keeps losing the race for the next version gives up after this many tries. */
const MAX_TRIES = 5;

/** What decides whether a run goes on: its workflow, which has timers and can be told of decisions. */
export interface RunControl {
  /** Told what the run is about, each time it is computed. */
  prepared(prepared: Prepared): void | Promise<void>;
  /** Waits until the next phase may begin. An outcome ends the run. */
  after?(end: PhaseEnd): Promise<Outcome | undefined>;
  /** Waits while another run is held. After `resume`, the run computes again, since the table may have moved on. */
  awaitTurn?(announce: (reason: string) => Promise<RunResult>): Promise<'now' | 'resume' | Outcome>;
  /** Publishes the hold through `announce`, and waits. The outcome is `committed` if the run may go on. */
  hold(announce: (expiresAt: string) => Promise<RunResult>, judged: Judged): Promise<Outcome>;
}

/** One reconciliation, from the export to the report. With `staged`, it begins with that run's export. */
export async function reconcile(
  steps: RunSteps,
  request: RunRequest,
  control: RunControl,
  staged?: RunRef,
): Promise<RunResult> {
  for (let [tries, again] = [1, staged]; ; tries++) {
    const { run, outcome } = await attempt(steps, await steps.prepare({ request, again }), request, control);
    if (outcome) return steps.report({ run, outcome });
    if (tries === MAX_TRIES) {
      const reasons = [`Another writer changed the table or the target first, ${MAX_TRIES} times over. Run it again.`];
      return steps.report({ run, outcome: { status: 'rejected', reasons } });
    }
    again = run;
  }
}

/** Loads, checks, diffs and commits against one base version. Without an outcome, it has to be done again. */
async function attempt(steps: RunSteps, planned: Prepared, request: RunRequest, control: RunControl): Promise<Stage> {
  const { table, buckets, asOf, exportId } = planned;
  const { runId } = request;
  const rowsOf = (rows: RowsRef['rows'], { run }: Stage): RowsRef => ({ rows, table, runId, state: run.state });
  async function ended({ run, outcome }: Stage, end: PhaseEnd): Promise<Stage | undefined> {
    const told = await control.after?.(end);
    return (outcome ?? told) && { run, outcome: outcome ?? told };
  }

  await control.prepared(planned);
  if (planned.outcome) return planned;
  let end = await ended(planned, { phase: 'plan', result: { runId, asOf, exportId } });
  if (end) return end;

  const loaded = await load(steps, planned);
  end = await ended(loaded, { phase: 'load', result: { loaded: loaded.loaded, staged: rowsOf('staged', loaded) } });
  if (end) return end;

  const checked = await check(steps, loaded, buckets);
  const [quarantine, reasons] = [rowsOf('quarantined', checked), checked.outcome?.reasons ?? []];
  end = await ended(checked, { phase: 'check', result: { rows: checked.rows, quarantine, reasons } });
  if (end) return end;

  const diffed = await diff(steps, checked, buckets);
  const { run, changes, holdReasons } = diffed;
  end = await ended(diffed, { phase: 'diff', result: { changes, changeSet: rowsOf('changed', diffed), holdReasons } });
  if (end) return end;
  if (request.dryRun) return { run, outcome: { status: 'planned', reasons: holdReasons } };

  const approval = await awaitApproval(steps, diffed, control);
  if (approval === 'resume') return { run };
  return approval.status === 'committed'
    ? commit(steps, diffed, buckets, approval.decision)
    : { run, outcome: approval };
}

/** Waits behind a held run, and then for a person if a guard has tripped. */
async function awaitApproval(steps: RunSteps, judged: Judged, control: RunControl): Promise<Outcome | 'resume'> {
  const { run, holdReasons } = judged;
  const announce = (reasons: string[], expiresAt?: string): Promise<RunResult> =>
    steps.report({ run, outcome: { status: 'awaiting-approval', reasons, expiresAt } });

  const turn = (await control.awaitTurn?.((reason) => announce([reason]))) ?? 'now';
  if (turn !== 'now') return turn;
  if (holdReasons.length === 0) return { status: 'committed' };
  const decided = await control.hold((expiresAt) => announce(holdReasons, expiresAt), judged);
  return decided.status === 'committed'
    ? decided
    : { ...decided, reasons: [...(decided.reasons ?? []), ...holdReasons] };
}
