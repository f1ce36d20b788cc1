import { ApplicationFailure, condition, setHandler } from '@temporalio/workflow';
import type { RunFailure } from '../src/model/run';
import { idOfWork, isFailure, type RunOutcome, type Work } from '../src/model/work';
import type { Desk } from './dataset-desk';
import {
  addListener,
  type DatasetState,
  type Entry,
  entryOf,
  hasLapsed,
  MAX_ENTRIES,
  outcomeOf,
  repeatedEntry,
} from './dataset-state';
import { expiryReason, refusal, rejectionReason } from './failures';
import * as messages from './messages';

/** What the handlers need of the workflow's loop. */
export interface Loop {
  /** Whether the workflow is about to continue as new, so that whoever waits must ask again. */
  closing(): boolean;
  /** Whether all that can go on without a person is done. */
  resting(): boolean;
  cancel(entry: Entry): void;
}

export function setDatasetHandlers(state: DatasetState, desk: Desk, loop: Loop): void {
  const stopped = (runId: string, status: RunFailure['status'], reason: string): RunFailure => ({
    status,
    job: state.job,
    runId,
    reasons: [reason],
  });

  function submit(work: Work): void {
    const id = idOfWork(work);
    const listener = 'listener' in work ? work.listener : undefined;
    const repeated = repeatedEntry(state, work);
    const last = outcomeOf(state, repeated?.id ?? id);
    // A held run whose workflow was terminated is still in the store, and can be decided.
    const known = last && 'decision' in work && work.decision && isFailure(last) ? undefined : last;
    if (listener && known) desk.reply(listener, known);
    if (listener && repeated) addListener(state, repeated, listener);
    if (repeated || known) return;

    const listeners = listener ? [listener] : [];
    const entry: Entry = { id, work, state: 'queued', since: new Date().toISOString(), listeners };
    if (state.entries.push(entry) <= MAX_ENTRIES) return desk.publish();
    desk.end(entry, stopped(id, 'failed', `${MAX_ENTRIES} runs of ${state.job} are queued already. Try again later.`));
  }

  function checkDecision({ runId, approved, by }: messages.DecideInput): void {
    if (!by || typeof approved !== 'boolean')
      throw refusal('A decision needs `approved`, and `by` to say who made it.');
    if (hasLapsed(state, runId)) return;
    const entry = entryOf(state, runId);
    if (!entry?.parked || entry.verdict) throw refusal(`Run ${runId} of ${state.job} is not held any more.`);
    if (approved && entry.state === 'waiting') {
      throw refusal(`Run ${runId} is not held itself. ${entry.parked.reasons.join(' ')}`);
    }
  }

  async function decide({ runId, approved, by, reason }: messages.DecideInput): Promise<RunOutcome> {
    const entry = entryOf(state, runId);
    expireIfDue(entry);
    const decision = { approved, by, reason, at: new Date().toISOString() };
    if (entry?.parked) {
      entry.verdict ??= approved
        ? { status: 'committed', decision }
        : { status: 'rejected', decision, reasons: [rejectionReason(decision)] };
    }
    await condition(() => outcomeOf(state, runId) !== undefined);
    return outcomeOf(state, runId) as RunOutcome;
  }

  setHandler(messages.submitSignal, submit);
  setHandler(messages.decideUpdate, decide, { validator: checkDecision });
  setHandler(messages.versionsQuery, () => state.versions ?? []);
  setHandler(messages.parkedSignal, ({ state: parkedAs, result }) => {
    const entry = entryOf(state, result.runId);
    if (entry) desk.park(entry, parkedAs, result);
  });
  setHandler(messages.cancelSignal, (id) => {
    const entry = entryOf(state, id);
    if (entry?.state === 'queued') desk.end(entry, stopped(id, 'cancelled', 'The run was cancelled before it began.'));
    else if (entry) loop.cancel(entry);
  });
  setHandler(messages.lateSignal, (late) => {
    state.late = late;
    desk.announce({ event: 'late', outcome: late });
    desk.publish();
  });
  const [outcomes, rests] = [waitingRoom(WAITERS.outcome), waitingRoom(WAITERS.rest)];
  setHandler(
    messages.outcomeUpdate,
    async (id) => {
      await outcomes.wait(() => outcomeOf(state, id) !== undefined || !entryOf(state, id) || loop.closing());
      return outcomeOf(state, id) ?? null;
    },
    { validator: outcomes.admit as (id: string) => void },
  );
  setHandler(messages.outcomeQuery, (id) => outcomeOf(state, id) ?? (entryOf(state, id) ? 'pending' : null));
  setHandler(
    messages.restUpdate,
    async () => {
      await rests.wait(() => loop.resting() || loop.closing());
      return loop.resting();
    },
    { validator: rests.admit },
  );
}

/** Temporal allows a workflow ten updates in flight. These leave room for decisions. */
const WAITERS = { outcome: 4, rest: 3 };

function waitingRoom(places: number): { admit: () => void; wait(until: () => boolean): Promise<void> } {
  let waiting = 0;
  return {
    admit() {
      if (waiting >= places) throw ApplicationFailure.nonRetryable('Too many clients wait.', messages.BUSY_FAILURE);
    },
    async wait(until) {
      waiting++;
      await condition(until).finally(() => waiting--);
    },
  };
}

/** The milliseconds until the entry's hold expires, if it has one that is undecided. */
export function timeLeft(entry: Entry | undefined): number | undefined {
  const expiresAt = entry?.verdict ? undefined : entry?.parked?.expiresAt;
  return expiresAt === undefined ? undefined : Date.parse(expiresAt) - Date.now();
}

export function expireIfDue(entry: Entry | undefined): void {
  if (entry && (timeLeft(entry) ?? 1) <= 0) {
    entry.lapsed = true;
    entry.verdict = { status: 'rejected', reasons: [expiryReason(entry.parked?.expiresAt)] };
  }
}
