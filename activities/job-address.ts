import { createHash } from 'node:crypto';
import type { LoadedJob } from '../src/jobs/load-job';

/** Where a job lives in Temporal. */
export interface JobAddress {
  job: string;
  /** The id of its dataset workflow, and of its schedule. The ids of its other workflows start with it. */
  datasetId: string;
  /** Its own, unless the job names one. A worker that polls only this queue never takes another job's work. */
  taskQueue: string;
  isGroup?: true;
}

export function shortHash(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 16);
}

export function addressOf({ job, members, operations: { taskQueue } }: LoadedJob): JobAddress {
  const id = `reconcile/${job.name}/${shortHash(job.table)}`;
  // A workflow stays on the queue where it began, so a job that moves needs a new one.
  const datasetId = taskQueue ? `${id}@${taskQueue}` : id;
  return { job: job.name, datasetId, taskQueue: taskQueue ?? id, isGroup: members && true };
}
