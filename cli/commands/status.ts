import type { Command } from 'commander';
import { isRunId } from '../../src/catalogue/layout';
import { findGaps, findResult, readResult } from '../../src/catalogue/results';
import { loadUsableJobs } from '../../src/jobs/usable-jobs';
import { messageOf } from '../../src/model/errors';
import { harmless, sentences } from '../../src/model/text';
import type { ActiveRun, LateExport, RunOutcome, RunProgress } from '../../src/model/work';
import { type Cell, textTable } from '../../src/report/text-table';
import type { ScheduleState } from '../../worker/client/schedules';
import { EXIT } from '../exit';
import { type JobSession, mapJobSessions } from '../job-session';
import { progressText } from '../../src/report/progress-text';
import { addTemporalFlags, type TemporalFlags } from '../temporal-flags';
import { examples, note, print, printJson } from '../terminal';

/** Enough to look past the dry runs and repeats that followed the last real run. */
const RESULTS_TO_READ = 20;

interface JobStatus {
  job: string;
  /** Where a client in any language starts the job's workflows. */
  taskQueue: string;
  last?: RunOutcome;
  runs: (ActiveRun & { progress?: RunProgress })[];
  late?: LateExport;
  /** Partial exports that are staged and were not applied. */
  gaps: RunOutcome[];
  schedule: ScheduleState;
  /** Why the job's table could not be read. */
  error?: string;
}

export function register(program: Command): void {
  const command = program
    .command('status')
    .description("Show each job's last result, and what is running, queued, held or late")
    .argument('<jobs...>', 'job files, or folders of them');
  addTemporalFlags(command)
    .addHelpText('after', examples('status customers.yaml', 'status jobs/ --json'))
    .action(async (paths: string[], flags: TemporalFlags) => {
      const { jobs: usable, faults } = await loadUsableJobs(paths);
      const jobs = await mapJobSessions(usable, flags, statusOf);
      for (const fault of faults) note(`error: ${fault}`);
      if (flags.json) printJson({ jobs });
      else print(statusText(jobs));
      if (faults.length > 0 || jobs.some(({ error }) => error)) process.exitCode = EXIT.error;
    });
}

async function statusOf({ client, job, loaded }: JobSession): Promise<JobStatus> {
  const { readProgress } = await import('../../worker/client/progress.js');
  const [{ runs: active, late, failure }, schedule] = await Promise.all([job.status(), job.schedule.describe()]);
  const runs = await Promise.all(
    active.map(async (run) =>
      run.state === 'running' ? { ...run, progress: await readProgress(client, job.address, run.runId) } : run,
    ),
  );
  const { name, table } = loaded.job;
  const status = { job: name, taskQueue: job.address.taskQueue, runs, late, gaps: [], schedule };
  try {
    const ended = ({ runId }: RunOutcome): boolean => !runs.some((run) => run.runId === runId);
    const last = failure && !(await isStored(table, failure)) ? failure : await lastResult(table, ended);
    return { ...status, last, gaps: (await findGaps(table)).filter(ended) };
  } catch (error) {
    return { ...status, error: messageOf(error) };
  }
}

/** A full store cannot take a failure. It then has nothing of the run, or only that it was held. */
async function isStored(table: string, { runId }: RunOutcome): Promise<boolean> {
  const stored = isRunId(runId) ? await readResult(table, runId) : undefined;
  return stored !== undefined && stored.result.status !== 'awaiting-approval';
}

async function lastResult(table: string, ended: (run: RunOutcome) => boolean): Promise<RunOutcome | undefined> {
  const news = await findResult(table, (run) => ended(run) && isNews(run), RESULTS_TO_READ);
  return (news ?? (await findResult(table, ended, RESULTS_TO_READ)))?.result;
}

function isNews(outcome: RunOutcome): boolean {
  return outcome.status === 'duplicate' ? outcome.contentDiffers === true : outcome.status !== 'planned';
}

function statusText(jobs: JobStatus[]): string {
  const header = [
    'Job',
    'Last result',
    'Version',
    'As of',
    'Inserted',
    'Updated',
    'Deleted',
    'Quarantined',
    'Now',
    'Next run',
  ];
  const details = jobs.flatMap((status) => detailsOf(status).map((detail) => harmless(`${status.job}: ${detail}`)));
  return [textTable(header, jobs.map(rowOf)), ...(details.length > 0 ? ['', ...details] : [])].join('\n');
}

function rowOf({ job, last, runs, late, schedule }: JobStatus): Cell[] {
  const result = last && 'changes' in last ? last : undefined;
  const { inserted, updated, deleted } = result?.changes ?? {};
  const now = [...new Set(runs.map(({ state }) => state)), ...(late ? ['late'] : [])].join(', ');
  const next = schedule.state === 'paused' ? 'paused' : minuteOf(schedule.nextRun);
  const counts = [inserted, updated, deleted, result?.rows.quarantined];
  return [job, last?.status ?? 'none', result?.version, minuteOf(last?.asOf), ...counts, now || 'idle', next];
}

function minuteOf(time: string | undefined): string | undefined {
  return time && `${time.slice(0, 16)}Z`;
}

function detailsOf({ last, runs, late, gaps, error }: JobStatus): string[] {
  return [
    error,
    last && last.status !== 'committed' && last.reasons.length > 0 && `run ${last.runId}: ${sentences(last.reasons)}`,
    last?.status === 'duplicate' && last.contentDiffers && `run ${last.runId}: ${sentences(last.warnings)}`,
    last?.status === 'committed' && last.outOfOrder && `run ${last.runId} was placed in the past.`,
    ...runs.map((run) => `run ${run.runId} ${runDetail(run)}`),
    late && `the export was late at ${minuteOf(late.at)}. ${late.reasons.join(' ')}`,
    ...gaps.map(({ runId }) => `a partial export was not applied. Apply it with \`reconcile run --replay ${runId}\`.`),
  ].filter((detail) => typeof detail === 'string');
}

function runDetail({ state, since, reasons = [], expiresAt, progress }: JobStatus['runs'][number]): string {
  if (state === 'running')
    return progress ? `is running. ${progressText(progress)}` : 'has begun. No worker reports on it.';
  if (state === 'queued') return `has been queued since ${minuteOf(since)}.`;
  if (!expiresAt) return `is waiting. ${reasons.join(' ')}`;
  const end = `${minuteOf(expiresAt)}. ${reasons.join(' ')}`;
  if (Date.parse(expiresAt) <= Date.now()) return `was held, and expired at ${end}`;
  return `is held until ${end} Read its \`reconcile report\`, then \`approve\` or \`reject\` it.`;
}
