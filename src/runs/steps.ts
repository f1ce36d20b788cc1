// The dispatcher: the one file that knows every kind of run, and sends each step to the folder that implements it. A
// loaded job's `kind` is `comparison` if its file says `mode: compare`, `group` if the file lists several jobs that
// commit together (its members), and otherwise `history`. Messages say "mode", which is the word that users know.
import { type ExportSource, groupSource, jobSource } from '../exports/export-source';
import type { LoadedJob } from '../jobs/load-job';
import { type HistoryCommand, historyCommandOf } from '../model/command';
import { InputError } from '../model/errors';
import type { VacuumRequest, VacuumResult } from '../model/vacuum';
import { adoptSteps } from './adopt/steps';
import { alterSteps, whyAlterationIsUnfinished } from './alter/steps';
import { recordVerdict } from './comparison/commit';
import { comparisonSteps } from './comparison/steps';
import { eraseSteps, whyErasureIsUnfinished } from './erase/steps';
import { groupBackfillTarget } from './group/backfill-target';
import { groupHooks } from './group/hooks';
import type { MemberSteps } from './group/member-steps';
import { groupSteps } from './group/steps';
import { abandonHistoryRun } from './history/abandon';
import { historyBackfillTarget } from './history/backfill-target';
import { compareRepeatedExport } from './history/plan/repeated-export';
import { historySteps } from './history/steps';
import { listAgainBeforeCommit } from './history/whole-export';
import { commitVersion } from './history/write/commit';
import { revertSteps } from './revert/steps';
import { type BackfillTarget, noHistoryToFill } from './shared/backfill-target';
import type { JobContext, StepContext } from './shared/context';
import type { Step, StepName, StepResult, StepTable } from './shared/step-table';
import { vacuumIfDue } from './vacuum/automatic';
import { vacuum } from './vacuum/vacuum';

type AnyContext = JobContext<LoadedJob>;
type StepInput<Name extends StepName> = Parameters<Step<Name>>[1];

/**
 * The steps of each command on a history job. `adopt` makes an existing SCD2 table the job's first version. Every
 * command has a `prepare`; no other step may be in two of them.
 */
const HISTORY_COMMANDS: Record<HistoryCommand['kind'], StepTable & { prepare: Step<'prepare'> }> = {
  'run-export': historySteps,
  adopt: adoptSteps,
  alter: alterSteps,
  erase: eraseSteps,
  revert: revertSteps,
};

/** Only `prepare` receives the request. The workflow then calls the other steps of the same command by name. */
const historyTable: StepTable = {
  ...Object.values(HISTORY_COMMANDS).reduce<StepTable>((all, own) => ({ ...all, ...own }), {}),
  prepare: (context, input) => HISTORY_COMMANDS[historyCommandOf(input.request).kind].prepare(context, input),
  // An erasure or an alteration may have work left after its commit, and the user is then told to run it again.
  abandon: (context, input) =>
    abandonHistoryRun(
      context,
      input,
      (request) => whyErasureIsUnfinished(request) ?? whyAlterationIsUnfinished(request),
    ),
};

/** The steps that a group runs on its members. They are passed in so that the group's code need not import them. */
const memberSteps: MemberSteps = {
  // Commits a member's version or verdict at once, without asking whether the group has decided to commit.
  commit: (context, input) =>
    (context.loaded.kind === 'comparison' ? recordVerdict : commitVersion)(withHooks(context), input),
  // Reports on a member's run, without the release and the vacuum that `report` below adds.
  report: (context, input) => runStep('report', context, input),
  // Throws if the member's export has gained files since it was loaded.
  requireWholeExport: listAgainBeforeCommit,
  // Finds out whether an export has other rows than the version that was committed under the same id.
  compareWithCommitted: compareRepeatedExport,
};

/**
 * Adds the group hooks, through which a job's steps deal with a group that the job may belong to. They let checks read
 * other members' uncommitted rows, and include the gate, which lets a member commit only if its whole group does.
 */
function withHooks<Context extends JobContext>(context: Context): Context & Pick<StepContext, 'group'> {
  return { ...context, group: groupHooks({ ...context, memberSteps }) };
}

function runStep<Name extends StepName>(
  name: Name,
  { engine, loaded }: AnyContext,
  input: StepInput<Name>,
): StepResult<Name> {
  function call<Context>(table: StepTable<Context>, context: Context): StepResult<Name> {
    const step: Step<Name, Context> | undefined = table[name];
    if (!step) throw new InputError(`The mode of ${loaded.job.name} has changed since this run began. Run it again.`);
    return step(context, input);
  }
  switch (loaded.kind) {
    case 'history':
      return call(historyTable, withHooks({ engine, loaded }));
    case 'comparison':
      return call(comparisonSteps, withHooks({ engine, loaded }));
    case 'group':
      return call(groupSteps, { engine, loaded, memberSteps });
  }
}

/**
 * After its own report, a history or comparison job removes what its run kept for a group (`gate.release`), and is
 * vacuumed if that is due.
 */
const report: Step<'report', AnyContext> = async ({ engine, loaded }, input) => {
  const result = await runStep('report', { engine, loaded }, input);
  if (loaded.kind === 'group') return result;
  const context = withHooks({ engine, loaded });
  await context.group.gate.release(input.run, result);
  return vacuumIfDue(context, result);
};

/** `hasFailed` identifies runs that could not store their failure, as when the store is full. */
export async function vacuumJob(
  { engine, loaded }: AnyContext,
  request: VacuumRequest,
  hasFailed?: (runId: string) => Promise<boolean>,
): Promise<VacuumResult> {
  if (loaded.kind === 'group') throw new InputError(`${loaded.job.name} is a group. Vacuum each of its jobs.`);
  return vacuum(withHooks({ engine, loaded }), request, hasFailed);
}

/** If `source` is given, it replaces the job's source, or is the folder with the exports of the group's jobs. */
export function exportSourceOf(loaded: LoadedJob, source: string | undefined): ExportSource {
  return loaded.kind === 'group' ? groupSource(loaded, source) : jobSource(loaded, source);
}

/** Throws for a comparison job or a group of comparisons, which keep no history. */
export function backfillTargetOf({ engine, loaded }: AnyContext): BackfillTarget {
  switch (loaded.kind) {
    case 'history':
      return historyBackfillTarget({ engine, loaded });
    case 'comparison':
      throw noHistoryToFill(loaded.job.name);
    case 'group':
      return groupBackfillTarget({ engine, loaded, memberSteps });
  }
}

const names = Object.keys({ ...historyTable, ...comparisonSteps, ...groupSteps }) as StepName[];
const dispatched = Object.fromEntries(
  names.map((name) => [name, async (context: AnyContext, input: never) => runStep(name, context, input)]),
);

/** Every step, for a job of any kind. Each becomes one Temporal activity. */
export const steps = { ...dispatched, report, vacuum: vacuumJob } as Required<StepTable<AnyContext>>;
