// What it takes to go on with workflows that the first release began.
import { patched } from '@temporalio/workflow';
import type { RunRequest } from '../../src/model/run';
import type { Outcome } from '../../src/model/steps';
import type { Work } from '../../src/model/work';
import type { Verdict } from '../verdict';

/** Its verdicts were the outcomes that they led to. */
export type AnyVerdict = Verdict | Outcome | 'resume';

export function upgradeVerdict(verdict: AnyVerdict): Verdict {
  if (verdict === 'resume') return { kind: 'resumed' };
  if ('kind' in verdict) return verdict;
  const { status, decision, reasons = [] } = verdict;
  if (decision) return { kind: status === 'committed' ? 'approved' : 'rejected', decision };
  return { kind: status === 'superseded' ? status : 'expired', reasons };
}

/** Its dataset workflows continued as new only when nothing was under way, and looked up recipients for each event. */
export const isFloodproof = (): boolean => patched('floodproof');

/** Its backfills did not look at the exports that they passed over, or at the references' age. */
export const reviewsBackfill = (): boolean => patched('compare-repeats');

/** Its histories hold one activity under another name, and a replay compares the names. */
export const recordedName = (activity: string): string => (activity === 'signalDataset' ? 'handIn' : activity);

const MARK = 'needs-a-newer-worker';

/** Its workers would take such work for an ordinary export, and commit that. They refuse a replay of no run. */
export function withMark(work: Work): Work {
  if (!('request' in work)) return work;
  const { driven, member, mend, adopt, erase } = work.request;
  const isNew = 'decision' in work || (driven ?? member ?? mend ?? adopt ?? erase) !== undefined;
  return isNew ? { ...work, request: { ...work.request, replay: MARK } } : work;
}

export const withoutMark = (request: RunRequest): RunRequest =>
  request.replay === MARK ? { ...request, replay: undefined } : request;
