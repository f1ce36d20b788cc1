import type { Version } from '../model/run';
import type { RunSteps, UpkeepSteps } from '../model/steps';
import { openJobTable, readRecords } from '../table/job-table';
import { versionOf } from '../table/version-record';
import { abandon } from './abandon';
import { adopt } from './adopt/adopt';
import { applyToTarget } from './write/apply-to-target';
import { check } from './check/check';
import { commit } from './write/commit';
import { computeChanges } from './diff/compute-changes';
import type { StepContext } from './context';
import { erase } from './erase/erase';
import { judgeChecks } from './check/judge-checks';
import { judgeGuards } from './diff/judge-guards';
import { loadReferences, loadSource, loadTarget } from './load/load';
import { prepare } from './plan/prepare';
import { report } from './report';
import { settleColumns } from './load/settle-columns';
import { vacuum } from './vacuum';
import { writeFiles } from './write/write-files';

type Steps = RunSteps & UpkeepSteps;

async function listVersions({ engine, loaded }: StepContext, { last }: { last: number }): Promise<Version[]> {
  const table = await openJobTable(engine, loaded.job.table);
  return table ? (await readRecords(table, last)).map(versionOf) : [];
}

/** Every step, in the order of a run. */
export const steps: {
  [Name in keyof Steps]: (context: StepContext, input: Parameters<Steps[Name]>[0]) => ReturnType<Steps[Name]>;
} = {
  ...{ prepare, loadSource, loadTarget, loadReferences, settleColumns },
  ...{ check, judgeChecks, computeChanges, judgeGuards },
  ...{ applyToTarget, writeFiles, commit, report },
  ...{ adopt, erase, abandon, listVersions, vacuum },
};
