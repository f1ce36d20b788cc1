// All or none. One claim decides the run, then its jobs commit, and its own version comes last.
import type { GroupCommit } from '../../model/group';
import type { Stage } from '../../model/steps';
import { CLAIM, claimRun } from '../../staging/claim';
import { runLocation } from '../../staging/run-folder';
import { readJson, writeJson } from '../../storage/files';
import { mapRequests } from '../../storage/requests';
import { storageFor } from '../../storage/storage-for';
import { appendGroupVersion } from '../../table/group-table';
import { openJobTable } from '../../table/job-table';
import { loadState, type StepContext } from '../context';
import {
  groupFolder,
  jobsOf,
  latestVersions,
  loadGroupRun,
  memberContext,
  resultOfPart,
  saveGroupRun,
} from './group-run';
import { doubtLocation, followGroup, markInDoubt, settleDoubt } from './in-doubt';
import { reportGroup, sumOf } from './report-group';

export async function commitGroup(context: StepContext, input: GroupCommit): Promise<Stage> {
  const { run, written, decision } = input;
  const folder = groupFolder(context, run);
  const claim = runLocation(folder, CLAIM);
  if (!(await storageFor(claim).stat(claim))) {
    await writeJson(doubtLocation(context), input);
    await mapRequests(written, (each) =>
      markInDoubt(memberContext(context, each.run.job), folder, { ...each, decision }),
    );
    const stands = await context.engine.map(written, (each) =>
      isOnItsBase(memberContext(context, each.run.job), each.run),
    );
    if (stands.includes(false)) await claimRun(folder, 'abandon');
  }
  if (await claimRun(folder, 'commit')) return carryThrough(context, input);
  return {
    run,
    outcome: { status: 'rejected', reasons: ["Another writer got to one of the group's tables first. Run it again."] },
  };
}

async function isOnItsBase(context: StepContext, run: Stage['run']): Promise<boolean> {
  const { base, job } = await loadState(context, run);
  return (await openJobTable(context.engine, job.table))?.snapshot.version === base?.version;
}

async function carryThrough(
  context: StepContext,
  { run: ref, written, decision }: GroupCommit,
): Promise<Required<Stage>> {
  const { engine, loaded } = context;
  const run = await loadGroupRun(context, ref);
  const commits = await engine.map(written, async (each) => {
    const member = memberContext(context, each.run.job);
    const { result } = (await resultOfPart(context, each.run)) ?? {};
    if (result?.status === 'committed') return result;
    const ended =
      !result || result.status === 'awaiting-approval'
        ? await followGroup(member, groupFolder(context, ref), { ...each, decision })
        : undefined;
    if (ended?.outcome.status !== 'committed') return each.run.job;
    const { committed, rows, changes } = await loadState(member, ended.run, 'diffed');
    return { job: each.run.job, version: committed?.version, rows, changes };
  });
  const lost = commits.filter((each) => typeof each === 'string');
  if (lost.length > 0) {
    const reason =
      `Another writer changed ${lost.join(', ')} while the group was being committed. The other jobs have the export, ` +
      `and the group has no version of it. Run it again with --export-id ${run.exportId} to finish it.`;
    return { run: ref, outcome: { status: 'rejected', reasons: [reason] } };
  }
  const done = commits.filter((each) => typeof each !== 'string');
  const others = await latestVersions(
    context,
    jobsOf(context).filter(({ job }) => !done.some((each) => each.job === job.name)),
  );
  const { request, asOf, exportId, parts } = run;
  const { version, outOfOrder } = await appendGroupVersion(engine, loaded.job.table, {
    ...{ asOf, exportId, runId: request.runId, workflowId: request.workflowId, committedAt: new Date().toISOString() },
    ...{ ...sumOf(done), schemaChanges: [], restoredFrom: request.restore, decision },
    jobs: jobsOf(context).flatMap(({ job: { name } }) => {
      const own = done.find(({ job }) => job === name)?.version ?? others[name];
      return own === undefined ? [] : [{ job: name, version: own }];
    }),
    fingerprints: Object.fromEntries(parts.map(({ job, fingerprint }) => [job, fingerprint])),
  });
  return {
    run: await saveGroupRun(context, { ...run, committed: { version, outOfOrder } }),
    outcome: { status: 'committed', decision },
  };
}

/** Ends a run of the group that has begun to commit and has no result, as after the loss of Temporal's state. */
export async function settleGroup(context: StepContext): Promise<void> {
  const doubt = await readJson<GroupCommit>(doubtLocation(context));
  if (!doubt) return;
  const end: Required<Stage> = (await claimRun(groupFolder(context, doubt.run), 'abandon'))
    ? {
        run: doubt.run,
        outcome: { status: 'rejected', reasons: ['The run was cut off before it had decided to commit.'] },
      }
    : await carryThrough(context, doubt);
  await context.engine.map(doubt.written, (each) => settleDoubt(memberContext(context, each.run.job)));
  await reportGroup(context, end);
}
