// The runs of a group's jobs. Each is the job's own workflow, which the group takes through its phases.
import { CancellationScope, condition, setHandler } from '@temporalio/workflow';
import type { PlannedMember } from '../src/model/group';
import type { DiffResult } from '../src/model/phases';
import type { RunOutcome } from '../src/model/work';
import { failureOf } from './failures';
import { turnSignal } from './messages';
import { drive, type DrivenRun } from './reconcile-with';

export interface Member {
  job: string;
  /** Set once it has its job's turn. One whose export is a repeat or stale never has. */
  run?: DrivenRun;
  /** Set once its changes are worked out. */
  diff?: DiffResult;
  outcome?: RunOutcome;
  /** It has come as far as it will before the group decides. */
  settled: boolean;
}

export interface Round {
  members: Member[];
  /** Those that have worked out their changes, and keep their turns. */
  ready(): { job: string; run: DrivenRun; diff: DiffResult }[];
  /** Ends every run that still has its turn in this way, and waits for them all. */
  end(how: (run: DrivenRun, member: Member) => Promise<unknown>): Promise<void>;
}

/** Works out every job's changes, each after its parents', and lets `use` decide what becomes of them. */
export async function withMembers<Result>(
  planned: readonly PlannedMember[],
  use: (round: Round) => Promise<Result>,
): Promise<Result> {
  const members = new Map(planned.map(({ request: { job } }): [string, Member] => [job, { job, settled: false }]));
  const drives: Promise<unknown>[] = [];
  const turns = new Set<string>();
  setHandler(turnSignal, (runId) => void turns.add(runId));
  let ending: Parameters<Round['end']>[0] | undefined;

  async function work(member: Member, after: readonly string[], run: DrivenRun): Promise<void> {
    member.run = run;
    const parents = after.flatMap((job) => members.get(job) ?? []);
    await condition(() => parents.every(({ settled }) => settled));
    if (parents.every(({ diff, outcome }) => diff ?? outcome?.status === 'duplicate')) member.diff = await run.diff();
    member.settled = true;
    await condition(() => ending !== undefined || run.isOver());
    await ending?.(run, member);
  }

  async function end(how: NonNullable<typeof ending>): Promise<void> {
    ending ??= how;
    await CancellationScope.nonCancellable(() => Promise.all(drives));
  }

  try {
    for (const { request, expect, after } of planned) {
      const member = members.get(request.job) as Member;
      const driven = drive(request, { expect, returnWhenHeld: true }, (run) => work(member, after, run))
        .catch((error: unknown) => failureOf(error, { job: request.job, runId: request.runId }))
        .then((outcome) => Object.assign(member, { outcome, settled: true }));
      drives.push(driven);
      // One turn after the other, in the order that all groups keep.
      await condition(() => turns.has(request.runId) || member.settled);
    }
    const all = [...members.values()];
    await condition(() => all.every(({ settled }) => settled));
    const ready = (): ReturnType<Round['ready']> =>
      all.flatMap(({ job, run, diff, outcome }) => (run && diff && !outcome ? { job, run, diff } : []));
    return await use({ members: all, ready, end });
  } finally {
    await end((run) => run.reject('The group was not committed.'));
  }
}
