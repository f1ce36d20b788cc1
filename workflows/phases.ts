// The phases of a run, each made of steps. Those with parts or buckets run them side by side, on any worker.
import type { Decision } from '../src/model/run';
import type {
  Checked,
  JoinInput,
  Judged,
  Manifest,
  Outcome,
  Prepared,
  RunRef,
  RunSteps,
  Settled,
} from '../src/model/steps';

/** How one computation of a run ends. One that is `outdated` has to be done again, against the table as it is now. */
export type AttemptEnd = { kind: 'ended'; run: RunRef; outcome: Outcome } | { kind: 'outdated'; run: RunRef };

/** Loads the source, the target and the references, until their parts agree on the columns' types. */
export async function load(steps: RunSteps, prepared: Prepared): Promise<Settled> {
  let due: Pick<Settled, 'run' | 'sourceParts' | 'targetParts'> = prepared;
  let references = prepared.hasReferences ? [steps.loadReferences({ run: due.run })] : [];
  for (;;) {
    const { run } = due;
    const manifests = await namesOf([
      ...due.sourceParts.map((part) => steps.loadSource({ run, part })),
      ...due.targetParts.map((part) => steps.loadTarget({ run, part })),
      ...references,
    ]);
    const settled = await steps.settleColumns({ run, manifests });
    if (settled.sourceParts.length + settled.targetParts.length === 0) return settled;
    [due, references] = [settled, []];
  }
}

/** Runs the checks, and quarantines bad rows. */
export async function check(steps: RunSteps, { run }: Settled, buckets: number): Promise<Checked> {
  return steps.judgeChecks(await inBuckets(steps.check, run, buckets));
}

/** Computes the inserts, updates and deletes, and judges the guards on them. */
export async function diff(steps: RunSteps, { run }: Checked, buckets: number): Promise<Judged> {
  return steps.judgeGuards(await inBuckets(steps.computeChanges, run, buckets));
}

/** Applies the changes to the target and commits the version, unless another writer got to either first. */
export async function commit(
  steps: RunSteps,
  judged: Judged,
  buckets: number,
  decision?: Decision,
): Promise<AttemptEnd> {
  if (judged.appliesToTarget && (await steps.applyToTarget({ run: judged.run })).conflict)
    return { kind: 'outdated', run: judged.run };
  const { run, outcome } = await steps.commit({
    ...(await inBuckets(steps.writeFiles, judged.run, buckets)),
    decision,
  });
  return outcome ? { kind: 'ended', run, outcome } : { kind: 'outdated', run };
}

async function inBuckets(step: RunSteps['check'], run: RunRef, buckets: number): Promise<JoinInput> {
  return { run, manifests: await namesOf(Array.from({ length: buckets }, (_, bucket) => step({ run, bucket }))) };
}

async function namesOf(work: Promise<Manifest>[]): Promise<string[]> {
  return (await Promise.all(work)).map((manifest) => manifest.name);
}
