import type { Client, WorkflowStartOptions } from '@temporalio/client';
import type { LateExport, Work } from '../src/model/work';
import { withMark } from '../workflows/compat/first-release';
import { lateSignal, submitSignal } from '../workflows/messages';
import type { JobAddress } from './job-address';

export const DATASET_WORKFLOW = 'reconcileDataset';

export function datasetOptions({ job, datasetId, taskQueue, isGroup }: JobAddress): WorkflowStartOptions {
  return { workflowId: datasetId, taskQueue, args: [{ job, isGroup }], staticSummary: `The runs of ${job}` };
}

/** Tells a job's dataset workflow, which is started if it is not running. This needs no worker. */
export async function signalDataset(
  client: Client,
  address: JobAddress,
  news: { work: Work } | { late: LateExport },
): Promise<void> {
  const [signal, argument] = 'work' in news ? [submitSignal, withMark(news.work)] : [lateSignal, news.late];
  await client.workflow.signalWithStart(DATASET_WORKFLOW, {
    ...datasetOptions(address),
    signal: signal.name,
    signalArgs: [argument],
  });
}
