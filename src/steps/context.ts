import type { LoadedJob } from '../jobs/load-job';
import { pinJob, unpinJob } from '../jobs/resolve';
import type { Manifest, RunRef } from '../model/steps';
import { readNote, type RunFolder, saveNote } from '../staging/run-folder';
import type { RunState } from '../staging/run-state';
import type { Engine } from '../sql/engine';

/** What a step has to work with: the job as this worker knows it, and an engine of its own. */
export interface StepContext {
  loaded: LoadedJob;
  engine: Engine;
}

export function folderOf({ job, request }: RunState): RunFolder {
  return { table: job.table, runId: request.runId };
}

export async function loadState({ loaded }: StepContext, run: Omit<RunRef, 'job'>): Promise<RunState> {
  const state = await readNote<RunState>({ table: loaded.job.table, runId: run.runId }, run.state);
  const current = state.current && { ...state.current, table: loaded.job.table };
  return { ...state, current, job: unpinJob(state.job, loaded.job) };
}

export async function saveState(state: RunState): Promise<RunRef> {
  const name = await saveNote(folderOf(state), 'state', { ...state, job: pinJob(state.job) });
  return { job: state.job.name, runId: state.request.runId, state: name };
}

export async function saveManifest(
  state: RunState,
  content: unknown,
  counts: object,
  stem = 'manifest',
): Promise<Manifest> {
  return { name: await saveNote(folderOf(state), stem, content), counts: counts as Manifest['counts'] };
}
