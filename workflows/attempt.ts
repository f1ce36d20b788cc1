import type { PhaseEnd } from '../src/model/phases';
import type { RunRequest, RunResult } from '../src/model/run';
import type { Judged, Outcome, Prepared, RunRef, RunSteps } from '../src/model/steps';
import type { HoldVerdict, TurnVerdict } from './verdict';

/** One computation of a run, against one base version. */
export interface Attempt {
  steps: RunSteps;
  request: RunRequest;
  control: RunControl;
  prepared: Prepared;
}

/** What decides whether a run goes on: its workflow, which has timers and can be told of decisions. */
export interface RunControl {
  /** Told what the run is about, each time it is computed. */
  prepared(prepared: Prepared): void | Promise<void>;
  /** Waits until the next phase may begin. An outcome ends the run. */
  after?(end: PhaseEnd): Promise<Outcome | undefined>;
  /** Waits on a durable timer. */
  pause(ms: number): Promise<void>;
  /** Waits if another run is held that this one may not pass. */
  awaitTurn?(announce: (reason: string) => Promise<RunResult>): Promise<TurnVerdict | undefined>;
  /** Publishes the hold through `announce`, and waits. */
  hold(announce: (expiresAt: string) => Promise<RunResult>, judged: Judged): Promise<HoldVerdict>;
}

/** An attempt that is `outdated` has to be made again, against the table as it is now. */
export type AttemptEnd = { kind: 'ended'; run: RunRef; outcome: Outcome } | { kind: 'outdated'; run: RunRef };

/** Thrown by a phase after which no other may begin. */
export class EarlyEnd extends Error {
  constructor(readonly end: AttemptEnd) {
    super('The attempt has ended.');
  }
}
