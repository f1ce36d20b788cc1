import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import { workflowIdOfWork } from '../workflows/messages';
import type { JobAddress } from './job-address';

/** Whether this server saw the run fail or be cancelled. A run that it does not know may be another server's. */
export async function hasFailed(client: Client, { datasetId }: JobAddress, runId: string): Promise<boolean> {
  try {
    const { status } = await client.workflow.getHandle(workflowIdOfWork(datasetId, runId)).describe();
    return status.name === 'FAILED' || status.name === 'CANCELLED';
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return false;
    throw error;
  }
}
