import { randomUUID } from 'node:crypto';
import { type Client, WorkflowUpdateFailedError } from '@temporalio/client';
import { addressOf } from '../../activities/job-address';
import { findHeld } from '../../src/catalogue/results';
import type { LoadedJob } from '../../src/jobs/load-job';
import { InputError } from '../../src/model/errors';
import type { RunOutcome } from '../../src/model/work';
import { decideUpdate, type DecideInput } from '../../workflows/messages';
import { patiently, perform, readStatus, whole } from './dataset-client';

/** A run that waits for a decision. `stored`: only the store knows of it, since Temporal's state was lost or moved. */
export interface Undecided {
  runId: string;
  state: 'held' | 'waiting';
  stored: boolean;
}

async function listUndecided(client: Client, loaded: LoadedJob): Promise<Undecided[]> {
  const { runs } = await readStatus(client, addressOf(loaded));
  const known = runs.flatMap(({ runId, state }) =>
    state === 'held' || state === 'waiting' ? [{ runId, state, stored: false }] : [],
  );
  // A client need not reach the store for a run that Temporal knows.
  const results = await findHeld(loaded.job.table).catch((error: unknown) => {
    if (known.length === 0) throw error;
    return [];
  });
  const lost = results.flatMap(({ result }): Undecided[] => {
    if (result.status !== 'awaiting-approval' || runs.some(({ runId }) => runId === result.runId)) return [];
    if (result.group && !loaded.members) return [];
    return [{ runId: result.runId, state: result.expiresAt ? 'held' : 'waiting', stored: true }];
  });
  return [...known, ...lost];
}

/** The run that a decision is about: the one with this id, or else the one that is held now. */
export async function findHeldRun(client: Client, loaded: LoadedJob, runId?: string): Promise<Undecided> {
  const { name } = loaded.job;
  const undecided = await listUndecided(client, loaded);
  // Nothing will ever wake a run that waited behind a lost hold, so it is decided next.
  const held = undecided.find(({ state }) => state === 'held') ?? undecided.find(({ stored }) => stored);
  const found = runId === undefined ? held : undecided.find((run) => run.runId === runId);
  if (found) return found;
  const [{ result: grouped } = {}] = loaded.members ? [] : await findHeld(loaded.job.table);
  if (grouped && 'group' in grouped)
    throw new InputError(`${name} is held with the group ${grouped.group}. Decide on that.`);
  const instead = held ? `Run ${held.runId} is.` : 'See `reconcile status` for what became of it.';
  if (runId !== undefined) throw new InputError(`Run ${runId} of ${name} is not held. ${instead}`);
  throw new InputError(`No run of ${name} is held for approval. See \`reconcile status\` for its last result.`);
}

export async function decide(
  client: Client,
  loaded: LoadedJob,
  { runId, stored }: Undecided,
  given: Omit<DecideInput, 'runId'>,
): Promise<RunOutcome> {
  const address = addressOf(loaded);
  if (stored) {
    if (!given.by) throw new InputError('A decision needs `by` to say who made it.');
    const work = { request: { job: address.job, runId }, decision: { ...given, at: new Date().toISOString() } };
    return (await perform(client, address, work)) as RunOutcome;
  }
  const options = { args: [{ ...given, runId }] as [DecideInput], updateId: randomUUID() };
  try {
    return whole(
      await patiently(() => client.workflow.getHandle(address.datasetId).executeUpdate(decideUpdate, options)),
    );
  } catch (error) {
    throw error instanceof WorkflowUpdateFailedError ? new InputError(error.cause?.message ?? error.message) : error;
  }
}
