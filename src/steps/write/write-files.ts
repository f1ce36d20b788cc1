import type { BucketInput, Manifest } from '../../model/steps';
import { readChanges, tableOf } from '../../staging/staged-rows';
import { loadShare, saveManifest, type StepContext } from '../context';

/** The start of these manifests' names, by which clean-up finds the files of a run that was given up. */
export const WRITTEN = 'written';

/** Writes one bucket's data files. */
export async function writeFiles(context: StepContext, input: BucketInput): Promise<Manifest> {
  const { engine } = context;
  const run = await loadShare(context, input, 'diffed');
  const { own } = run.diffed;
  const changes = {
    rows: await readChanges(engine, run, [own]),
    counts: own.counts,
    total: run.recorded,
    asOf: run.asOf,
  };
  const { staged, ...counts } = await tableOf(engine, run).stage(run.bucket, changes);
  return saveManifest(run, staged, counts, WRITTEN);
}
