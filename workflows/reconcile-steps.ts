import type { RunRequest, RunResult } from '../src/model/run';
import type { Manifest, Outcome, Prepared, RunRef, RunSteps, Stage } from '../src/model/steps';

/** A run that keeps losing the race for the next version gives up after this many tries. */
const MAX_TRIES = 5;

/** Whoever watches over a run: the workflow, which has timers and can be asked for a decision. */
export interface Overseer {
  /** Told what the run is about, each time it is computed. */
  prepared(prepared: Prepared): void;
  /** Waits while another run is held. After `resume`, the run computes again, since the table may have moved on. */
  awaitTurn?(announce: (reason: string) => Promise<RunResult>): Promise<'now' | 'resume' | Outcome>;
  /** Publishes the hold through `announce`, and waits. The outcome is `committed` if the run may go on. */
  hold(announce: (expiresAt: string) => Promise<RunResult>): Promise<Outcome>;
}

/** One reconciliation, from the export to the report. */
export async function reconcile(steps: RunSteps, request: RunRequest, overseer: Overseer): Promise<RunResult> {
  let again: RunRef | undefined;
  for (let tries = 1; ; tries++) {
    const { run, outcome } = await attempt(steps, await steps.prepare({ request, again }), request, overseer);
    if (outcome) return steps.report({ run, outcome });
    if (tries === MAX_TRIES) {
      const reasons = [`Another writer changed the table or the target first, ${MAX_TRIES} times over. Run it again.`];
      return steps.report({ run, outcome: { status: 'rejected', reasons } });
    }
    again = run;
  }
}

/** Computes against one base version. Ends without an outcome if another writer got there first. */
async function attempt(steps: RunSteps, prepared: Prepared, request: RunRequest, overseer: Overseer): Promise<Stage> {
  overseer.prepared(prepared);
  if (prepared.outcome) return prepared;
  const buckets = Array.from({ length: prepared.buckets }, (_, bucket) => bucket);
  const inBuckets = async (step: RunSteps['check'], run: RunRef): Promise<{ run: RunRef; manifests: string[] }> => ({
    run,
    manifests: await namesOf(buckets.map((bucket) => step({ run, bucket }))),
  });

  const loaded = await load(steps, prepared);

  const checked = await steps.judgeChecks(await inBuckets(steps.check, loaded));
  if (checked.outcome) return checked;

  const computed = await inBuckets(steps.computeChanges, checked.run);
  const { run, holdReasons, appliesToTarget } = await steps.judgeGuards(computed);
  if (request.dryRun) return { run, outcome: { status: 'planned', reasons: holdReasons } };

  const turn = await overseer.awaitTurn?.((reason) =>
    steps.report({ run, outcome: { status: 'awaiting-approval', reasons: [reason] } }),
  );
  if (turn && turn !== 'now') return turn === 'resume' ? { run } : { run, outcome: turn };

  let approval: Outcome | undefined;
  if (holdReasons.length > 0) {
    approval = await overseer.hold((expiresAt) =>
      steps.report({ run, outcome: { status: 'awaiting-approval', reasons: holdReasons, expiresAt } }),
    );
    if (approval.status !== 'committed') {
      return { run, outcome: { ...approval, reasons: [...(approval.reasons ?? []), ...holdReasons] } };
    }
  }

  if (appliesToTarget && (await steps.applyToTarget({ run })).conflict) return { run };

  return steps.commit({ ...(await inBuckets(steps.writeFiles, run)), decision: approval?.decision });
}

/** Loads the source, the target and the references side by side, until their parts agree on the columns' types. */
async function load(steps: RunSteps, prepared: Prepared): Promise<RunRef> {
  let { run, sourceParts, targetParts } = prepared;
  let references = prepared.hasReferences ? [steps.loadReferences({ run })] : [];
  do {
    const manifests = await namesOf([
      ...sourceParts.map((part) => steps.loadSource({ run, part })),
      ...targetParts.map((part) => steps.loadTarget({ run, part })),
      ...references,
    ]);
    ({ run, sourceParts, targetParts } = await steps.settleColumns({ run, manifests }));
    references = [];
  } while (sourceParts.length + targetParts.length > 0);
  return run;
}

async function namesOf(work: Promise<Manifest>[]): Promise<string[]> {
  return (await Promise.all(work)).map((manifest) => manifest.name);
}
