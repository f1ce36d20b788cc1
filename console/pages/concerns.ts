// What needs a person's attention.
import { findResult } from '../../src/catalogue/results';
import type { LoadedJob } from '../../src/jobs/load-job';
import { sentences } from '../../src/model/text';
import { isFailure, type RunOutcome } from '../../src/model/work';
import type { Live } from '../estate';
import { jobPath, runPath } from '../frame';
import { isMend, minuteOf } from './outcomes';

/** How long a worker may take to begin a scheduled run. */
const GRACE_MS = 10 * 60_000;

/** The most pressing first. */
export const CONCERNS = ['held', 'failed', 'rejected', 'late', 'differs'] as const;

export interface Concern {
  kind: (typeof CONCERNS)[number];
  href: string;
  why: string;
}

export interface JobState {
  name: string;
  /** Oldest first. */
  nights: RunOutcome[];
  held: RunOutcome[];
  live: Live;
  lateness?: string;
  /** Why its store could not be read. */
  fault?: string;
}

/** Only a worker reports an export as late, so without one the schedule has to tell. */
export async function latenessOf({ job, operations }: LoadedJob, live: Live): Promise<string | undefined> {
  const { late, schedule, runs } = live;
  if (late) return sentences(late.reasons);
  if (!operations.schedule || !schedule || schedule.state === 'paused' || runs.length > 0) return undefined;
  const mend = 'Start a worker with “reconcile worker”.';
  if (schedule.state === 'none') return `Its schedule is not in place, so it does not run. ${mend}`;
  const due = Date.parse(schedule.lastRun ?? '');
  if (!(due + (operations.waitFor?.deadlineMs ?? 0) + GRACE_MS < Date.now())) return undefined;
  const latest = await findResult(job.table, () => true);
  return latest && Date.parse(latest.at) >= due
    ? undefined
    : `It was due at ${minuteOf(schedule.lastRun)}, and has not run. ${mend}`;
}

/** `served` names the console's jobs and groups. */
export function concernOf(state: JobState, served: readonly string[]): Concern | undefined {
  const { name, nights, held, live, lateness, fault } = state;
  // A job's part in a group's run is the group's to answer for.
  const isOwn = (run: RunOutcome): boolean =>
    isFailure(run) || !run.group || run.group === name || !served.includes(run.group);
  const about = (kind: Concern['kind'], run: RunOutcome): Concern => ({
    kind,
    href: runPath(name, run.runId),
    why: sentences(run.reasons),
  });
  const [last, waiting] = [nights.at(-1), held.find(isOwn)];
  if (waiting) return about('held', waiting);
  if (fault) return { kind: 'failed', href: jobPath(name), why: fault };
  if (live.failure && !isMend(live.failure)) return about('failed', live.failure);
  if (last?.status === 'failed') return about('failed', last);
  if (last?.status === 'rejected' && isOwn(last) && !last.decision) return about('rejected', last);
  if (lateness) return { kind: 'late', href: jobPath(name), why: lateness };
  return last?.status === 'differs' && isOwn(last) ? about('differs', last) : undefined;
}
