import type { PhaseEnd } from '../src/model/phases';
import type { RunRequest, RunResult } from '../src/model/run';
import type { Judged, Outcome, Prepared, RowsRef, RunRef, RunSteps, Stage } from '../src/model/steps';
import { type AttemptEnd, check, commit, diff, load } from './phases';
import { type HoldVerdict, refused, type TurnVerdict } from './verdict';

/** A run that keeps losing the race for the next version gives up after this many tries. */
const MAX_TRIES = 5;

/** What decides whether a run goes on: its workflow, which has timers and can be told of decisions. */
export interface RunControl {
  /** Told what the run is about, each time it is computed. */
  prepared(prepared: Prepared): void | Promise<void>;
  /** Waits until the next phase may begin. An outcome ends the run. */
  after?(end: PhaseEnd): Promise<Outcome | undefined>;
  /** Waits if another run is held that this one may not pass. */
  awaitTurn?(announce: (reason: string) => Promise<RunResult>): Promise<TurnVerdict | undefined>;
  /** Publishes the hold through `announce`, and waits. */
  hold(announce: (expiresAt: string) => Promise<RunResult>, judged: Judged): Promise<HoldVerdict>;
}

/** One reconciliation, from the export to the report. With `staged`, it begins with that run's export. */
export async function reconcile(
  steps: RunSteps,
  request: RunRequest,
  control: RunControl,
  staged?: RunRef,
): Promise<RunResult> {
  for (let [tries, again] = [1, staged]; ; tries++) {
    const end = await attempt(steps, await steps.prepare({ request, again }), request, control);
    const { run } = end;
    if (end.kind === 'ended') return steps.report({ run, outcome: end.outcome });
    if (tries === MAX_TRIES) {
      const reasons = [`Another writer changed the table or the target first, ${MAX_TRIES} times over. Run it again.`];
      return steps.report({ run, outcome: { status: 'rejected', reasons } });
    }
    again = run;
  }
}

/** Loads, checks, diffs and commits against one base version. */
async function attempt(
  steps: RunSteps,
  planned: Prepared,
  request: RunRequest,
  control: RunControl,
): Promise<AttemptEnd> {
  const { table, buckets, asOf, exportId } = planned;
  const { runId } = request;
  const rowsOf = (rows: RowsRef['rows'], { run }: Stage): RowsRef => ({ rows, table, runId, state: run.state });
  async function ended(stage: Stage, end: PhaseEnd): Promise<AttemptEnd | undefined> {
    const told = await control.after?.(end);
    const outcome = stage.outcome ?? told;
    return outcome && { kind: 'ended', run: stage.run, outcome };
  }

  await control.prepared(planned);
  if (planned.outcome) return { kind: 'ended', run: planned.run, outcome: planned.outcome };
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
  if (request.dryRun) return { kind: 'ended', run, outcome: { status: 'planned', reasons: holdReasons } };

  const announce = (reasons: string[], expiresAt?: string): Promise<RunResult> =>
    steps.report({ run, outcome: { status: 'awaiting-approval', reasons, expiresAt } });
  const turn = await control.awaitTurn?.((reason) => announce([reason]));
  if (turn) return turn.kind === 'resumed' ? { kind: 'outdated', run } : { kind: 'ended', run, outcome: refused(turn) };
  if (holdReasons.length === 0) return commit(steps, diffed, buckets);

  const verdict = await control.hold((expiresAt) => announce(holdReasons, expiresAt), diffed);
  if (verdict.kind === 'approved') return commit(steps, diffed, buckets, verdict.decision);
  return { kind: 'ended', run, outcome: refused(verdict, holdReasons) };
}
