import { type Client, WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import type { CommitEvent } from '../src/model/work';
import type { StepContext } from '../src/steps/context';
import { steps } from '../src/steps/steps';
import { readJson, writeJson } from '../src/storage/files';
import { joinLocation } from '../src/storage/location';
import { shortHash } from './job-address';

/** The last version whose workflow was started. It is in the store, so that it outlives Temporal's state. */
interface Cursor {
  workflow: string;
  version: number;
}

const CURSOR_FILE = '_runs/on-commit.json';

/**
 * Starts the job's workflow for each version after the cursor, in their order. A run calls it before and after its
 * commit: the first call sets the cursor of a job that has none, and makes up for a run that never made the second.
 */
export async function startOnCommit(context: StepContext, client: Client): Promise<void> {
  const { job, operations } = context.loaded;
  if (!operations.onCommit) return;
  const { workflow, taskQueue } = operations.onCommit;
  const location = joinLocation(job.table, CURSOR_FILE);
  const moveTo = (version: number): Promise<void> => writeJson(location, { workflow, version } satisfies Cursor);

  const cursor = await readJson<Cursor>(location);
  const latest = (await steps.listVersions(context, { job: job.name, last: 1 }))[0]?.version ?? -1;
  if (cursor?.workflow !== workflow || cursor.version > latest) return moveTo(latest);
  if (cursor.version === latest) return;
  // One more, should another writer have committed meanwhile.
  const versions = await steps.listVersions(context, { job: job.name, last: latest - cursor.version + 1 });
  for (const { version, asOf, exportId, runId, rows, changes } of versions) {
    if (version <= cursor.version) continue;
    const event: CommitEvent = { job: job.name, version, asOf, exportId, runId, rows, changes };
    // The id names the commit and not its place, so a retry finds it taken also after the store has moved.
    const workflowId = `reconcile/${job.name}/on-commit/${version}-${shortHash([runId, exportId, asOf])}`;
    await client.workflow
      .start(workflow, { workflowId, taskQueue, args: [event], workflowIdReusePolicy: 'REJECT_DUPLICATE' })
      .catch((error: unknown) => {
        if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
      });
    await moveTo(version);
  }
}
