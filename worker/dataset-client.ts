import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Client,
  isGrpcServiceError,
  WorkflowFailedError,
  WorkflowNotFoundError,
  WorkflowUpdateFailedError,
} from '@temporalio/client';
import { handIn } from '../activities/hand-in';
import type { JobAddress } from '../activities/job-address';
import { InputError } from '../src/model/errors';
import type { ActiveRun, DatasetStatus, LateExport, RunOutcome, Work, WorkOutcome } from '../src/model/work';
import { idOfWork } from '../src/model/work';
import { failureOf } from '../workflows/failures';
import { decideUpdate, outcomeUpdate, STATUS_MEMO } from '../workflows/messages';

/** gRPC's CANCELLED, UNKNOWN, DEADLINE_EXCEEDED, RESOURCE_EXHAUSTED and UNAVAILABLE. */
const PASSING_FAULTS = [1, 2, 4, 8, 14];
const OUTAGE_MS = 120_000;

/** A wait can last hours, and must outlive a restart of the server. `call` has to be safe to repeat. */
async function patiently<T>(call: () => Promise<T>): Promise<T> {
  for (let since: number | undefined; ; await sleep(500)) {
    const began = Date.now();
    try {
      return await call();
    } catch (error) {
      const fault = [error, (error as Error).cause].find(isGrpcServiceError);
      if (since === undefined || Date.now() - began > OUTAGE_MS / 4) since = Date.now();
      if (!fault || !PASSING_FAULTS.includes(fault.code) || Date.now() - since > OUTAGE_MS) throw error;
    }
  }
}

/** Hands the work in, and waits until it ends or is parked. */
export async function perform(client: Client, address: JobAddress, work: Work): Promise<WorkOutcome> {
  const dataset = client.workflow.getHandle(address.datasetId);
  for (;;) {
    const updateId = randomUUID();
    const outcome = await patiently(async () => {
      await handIn(client, address, { work });
      return dataset.executeUpdate(outcomeUpdate, { args: [idOfWork(work)], updateId });
    });
    if (outcome) return outcome;
  }
}

/** A workflow's result. If it fails, the error has the message of the cause. */
export function resultOf<T>(workflow: { result(): Promise<T> }): Promise<T> {
  return patiently(() => workflow.result()).catch((error: unknown) => {
    if (!(error instanceof WorkflowFailedError)) throw error;
    throw new Error(failureOf(error.cause, { job: '', runId: '' }).reasons.join('\n'), { cause: error });
  });
}

/** What came of a `reconcileExport`, a failure included. */
export function exportOutcome(
  workflow: { result(): Promise<RunOutcome | LateExport> },
  job: string,
): Promise<RunOutcome | LateExport> {
  return patiently(() => workflow.result()).catch((error: unknown) => {
    if (error instanceof WorkflowFailedError) return failureOf(error.cause, { job, runId: '' });
    throw error;
  });
}

/** Needs no worker. */
export async function readStatus(client: Client, { datasetId }: JobAddress): Promise<DatasetStatus> {
  try {
    const { status, memo } = await client.workflow.getHandle(datasetId).describe();
    return (status.name === 'RUNNING' && (memo?.[STATUS_MEMO] as DatasetStatus | undefined)) || { runs: [] };
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return { runs: [] };
    throw error;
  }
}

/** The run that a decision is about: the one with this id, or else the one that is held now. */
export async function findHeldRun(client: Client, address: JobAddress, runId?: string): Promise<ActiveRun> {
  const parked = (await readStatus(client, address)).runs.filter(
    ({ state }) => state === 'held' || state === 'waiting',
  );
  const held = parked.find(({ state }) => state === 'held');
  const found = runId === undefined ? held : parked.find((run) => run.runId === runId);
  if (found) return found;
  const instead = held ? `Run ${held.runId} is.` : 'See `reconcile status` for what became of it.';
  if (runId !== undefined) throw new InputError(`Run ${runId} of ${address.job} is not held. ${instead}`);
  throw new InputError(`No run of ${address.job} is held for approval. See \`reconcile status\` for its last result.`);
}

export async function decide(
  client: Client,
  address: JobAddress,
  decision: { runId: string; approved: boolean; by: string; reason?: string },
): Promise<RunOutcome> {
  const updateId = randomUUID();
  try {
    const dataset = client.workflow.getHandle(address.datasetId);
    return await patiently(() => dataset.executeUpdate(decideUpdate, { args: [decision], updateId }));
  } catch (error) {
    throw error instanceof WorkflowUpdateFailedError ? new InputError(error.cause?.message ?? error.message) : error;
  }
}
