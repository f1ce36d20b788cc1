import { continueAsNew, setCurrentDetails, workflowInfo } from '@temporalio/workflow';
import { present } from '../src/model/errors';
import type { BackfillInput, BackfillResult, RunOutcome } from '../src/model/work';
import { callActivity } from './activities';
import { reviewsBackfill } from './compat/first-release';
import { submitRun } from './submit-run';

/**
 * Turns dated exports into history, oldest first, and passes over those that the table holds. It stops at the first
 * that is not committed, since a later one would leave it out of order.
 */
export async function reconcileBackfill(input: BackfillInput, committedBefore = 0): Promise<BackfillResult> {
  const { job, exports, outOfOrder, approve } = input;
  const due = await callActivity('findUncommitted', {
    job,
    exportIds: exports.map(({ exportId }) => exportId),
    times: exports.map(({ asOf }) => asOf),
    outOfOrder,
  });
  let committed = committedBefore;
  let remaining = due.length;
  let last: RunOutcome | undefined;
  for (const place of due) {
    if (workflowInfo().continueAsNewSuggested) await continueAsNew<typeof reconcileBackfill>(input, committed);
    setCurrentDetails(`Export ${place + 1} of ${exports.length}`);
    const request = { job, outOfOrder, approve, ...present(exports[place], 'the export') };
    last = await submitRun(request, { returnWhenHeld: true });
    if (last.status !== 'committed' && last.status !== 'duplicate') break;
    if (last.status === 'committed') committed++;
    remaining--;
  }
  const status = last && remaining > 0 ? last.status : 'committed';
  const skipped = exports.length - committed - remaining;
  const result = { status, job, committed, skipped, warnings: [], remaining, last };
  if (!reviewsBackfill()) return result;
  const repeats = skipped > 0 ? await callActivity('compareRepeats', { job, exports, outOfOrder }) : { warnings: [] };
  const oldest = exports[committedBefore > 0 ? 0 : (due[0] ?? -1)];
  const newer = oldest ? await callActivity('findNewerReferences', { job, asOf: oldest.asOf }) : [];
  return { ...result, ...repeats, warnings: [...newer, ...repeats.warnings] };
}
