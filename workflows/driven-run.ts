import { condition, getExternalWorkflowHandle, isCancellation, setHandler, workflowInfo } from '@temporalio/workflow';
import { PHASES, type PhaseEnd } from '../src/model/phases';
import type { RunRequest } from '../src/model/run';
import type { Outcome } from '../src/model/steps';
import type { Driver } from '../src/model/work';
import { callLocalActivity } from './activities';
import { refusal } from './failures';
import { type Instruction, instructionSignal, phaseSignal, turnSignal } from './messages';

/** A workflow that is terminated or times out cannot say so. It is looked for at these intervals, which double. */
const LOOK_MS = { first: 2000, longest: 60_000 };
/** All the jobs of a group look for it. Hundreds would leave a worker no time for their work, so they look less often. */
const LOOK_MS_PER_MEMBER = 1000;

/** A wait of weeks must not use up the workflow's events. */
const longestPause = (): number => LOOK_MS.longest * (workflowInfo().historyLength > 5000 ? 60 : 1);

const rejected = (reason: string): Outcome => ({ status: 'rejected', reasons: [reason] });

export interface Follower {
  after(end: PhaseEnd, timeoutMs: number): Promise<Outcome | undefined>;
  /** Why the driver no longer wants the commit that it asked for, if it does not. */
  veto(): string | undefined;
}

/** The run's side of `reconcileWith`: it reports each phase to the driver, and waits to be told to go on. */
export function followDriver(driver: Driver, { job, runId, member }: RunRequest): Follower {
  const name = member ? `The group ${member.group}` : `The workflow ${driver.workflowId}`;
  const shortest = Math.max(LOOK_MS.first, (member?.size ?? 1) * LOOK_MS_PER_MEMBER);
  let attempt = 0;
  let allowed = 0;
  let stop: Exclude<Instruction, { kind: 'proceed' }> | undefined;
  setHandler(instructionSignal, (told) => {
    if (told.kind !== 'proceed') stop ??= told;
    else if (told.attempt === attempt) allowed = Math.max(allowed, PHASES.indexOf(told.through));
  });

  const handle = getExternalWorkflowHandle(driver.workflowId, driver.executionId);
  // The group can then ask for the next job's turn while this one's first step still waits for a worker.
  if (member) void handle.signal(turnSignal, runId).catch(() => undefined);

  async function tell(end: PhaseEnd): Promise<void> {
    const report = { ...end, ticket: runId, from: workflowInfo().workflowId, attempt };
    await handle.signal(phaseSignal, report).catch((error: unknown) => {
      if (isCancellation(error)) throw error;
      stop ??= { kind: 'leave' };
    });
  }

  async function after(end: PhaseEnd, timeoutMs: number): Promise<Outcome | undefined> {
    if (end.phase === 'plan') [attempt, allowed] = [attempt + 1, 0];
    // A group of hundreds of jobs hears only of what it waits for.
    if (!member || (end.phase !== 'load' && end.phase !== 'check')) await tell(end);
    const isTold = (): boolean => stop !== undefined || allowed > PHASES.indexOf(end.phase);
    const deadline = member ? Infinity : Date.now() + timeoutMs;
    for (let pause = shortest; !isTold(); pause = Math.min(2 * pause, Math.max(2 * shortest, longestPause()))) {
      if (Date.now() >= deadline) return rejected(`${name} did not go on within the job's approval-timeout.`);
      if (await condition(isTold, Math.min(pause, deadline - Date.now()))) break;
      if (!(await callLocalActivity('isRunning', { job, ...driver }))) stop ??= { kind: 'leave' };
    }
    if (!stop) return undefined;
    if (stop.kind === 'fail') throw refusal(`${name} failed before it committed.`);
    if (stop.kind === 'hold') return { status: 'awaiting-approval', reasons: stop.reasons, expiresAt: stop.expiresAt };
    if (stop.kind === 'reject') return rejected(stop.reason);
    return rejected(attempt > 1 ? `${name} had left when the changes were computed again.` : `${name} did not commit.`);
  }

  const veto = (): string | undefined =>
    stop?.kind === 'reject' ? stop.reason : stop?.kind === 'fail' ? `${name} failed before it committed.` : undefined;
  return { after, veto };
}
