import type { Client } from '@temporalio/client';
import { defaultPayloadConverter, type Payload } from '@temporalio/common';
import type { JobAddress } from '../activities/job-address';
import type { Heartbeat, Progress } from '../src/model/work';
import { progressQuery, workflowIdOfWork } from '../workflows/messages';

const ANSWER_WITHIN_MS = 2000;

export interface RunProgress extends Progress {
  /** An estimate for this step, once there is enough to go by. */
  secondsLeft?: number;
  /** Why the step's last attempt failed, while it is being tried again. */
  retrying?: string;
}

/** Undefined when the run is over, or no worker answers for it. */
export async function readProgress(
  client: Client,
  address: JobAddress,
  runId: string,
): Promise<RunProgress | undefined> {
  const run = client.workflow.getHandle(workflowIdOfWork(address.datasetId, runId));
  const both = client.withDeadline(Date.now() + ANSWER_WITHIN_MS, () =>
    Promise.all([run.query(progressQuery), run.describe()]),
  );
  const [progress, description] = await both.catch(() => []);
  if (!progress || !description) return undefined;

  const pending = description.raw.pendingActivities ?? [];
  const beats = pending.flatMap(({ heartbeatDetails }) => heartbeatDetails?.payloads?.[0] ?? []).map(heartbeatOf);
  const retrying = pending.find(({ lastFailure }) => lastFailure)?.lastFailure?.message ?? undefined;
  return { ...progress, secondsLeft: secondsLeft(progress, beats), retrying };
}

/** Undefined for one that a host's codec has encrypted. */
function heartbeatOf(payload: Payload): Heartbeat | undefined {
  try {
    return defaultPayloadConverter.fromPayload<Heartbeat>(payload);
  } catch {
    return undefined;
  }
}

function secondsLeft({ parts, partsDone, startedAt }: Progress, beats: (Heartbeat | undefined)[]): number | undefined {
  if (partsDone > 0)
    return Math.ceil((((Date.now() - Date.parse(startedAt)) / 1000) * (parts - partsDone)) / partsDone);
  const estimates = beats.flatMap((beat) => beat?.secondsLeft ?? []);
  return parts === 1 && estimates.length > 0 ? Math.max(...estimates) : undefined;
}
