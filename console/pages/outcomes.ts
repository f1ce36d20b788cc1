// How results and runs under way are shown in lists.
import { latestResults } from '../../src/catalogue/results';
import type { Job } from '../../src/model/job';
import { isFailure, type RunOutcome } from '../../src/model/work';
import { type Content, html } from '../../src/report/html/html';
import { badge, type Tone } from '../../src/report/html/layout';
import { timeText, toneOf } from '../../src/report/html/run-page';
import { progressText } from '../../src/report/progress-text';
import type { Live } from '../estate';
import { link, runPath } from '../frame';

export const NIGHTS = 30;

export const minuteOf = (time: string | undefined): string | undefined => time && timeText(time);

export const statusWord = ({ status }: RunOutcome): string =>
  status === 'awaiting-approval' ? 'held' : status === 'planned' ? 'dry run' : status;

export const statusBadge = (outcome: RunOutcome): Content =>
  link(runPath(outcome.job, outcome.runId), badge(toneOf(outcome), statusWord(outcome)));

export const isNight = ({ status }: RunOutcome): boolean => status !== 'planned' && status !== 'duplicate';

/** Oldest first. */
export async function recentResults({ table }: Job): Promise<RunOutcome[]> {
  return (await latestResults(table, NIGHTS)).reverse();
}

export function strip(nights: readonly { tone: Tone; title: string }[], summary: string): Content {
  const marks = nights.map(({ tone, title }) => html`<i class="${tone}" title="${title}"></i>`);
  return nights.length > 0 && html`<div class="strip" role="img" aria-label="${summary}">${marks}</div>`;
}

export function nightStrip(nights: readonly RunOutcome[]): Content {
  const bad = nights.filter((night) => isFailure(night) || toneOf(night) === 'bad').length;
  const marks = nights.map((night) => ({
    tone: toneOf(night),
    title: `${minuteOf(night.asOf) ?? night.runId}: ${statusWord(night)}`,
  }));
  return strip(marks, `${bad} of the last ${nights.length} runs went wrong`);
}

export const isUnderWay = ({ state }: Live['runs'][number]): boolean => state === 'running' || state === 'queued';

export function activityText({ state, since, progress }: Live['runs'][number]): string {
  if (progress) return progressText(progress);
  if (state === 'held' || state === 'waiting')
    return state === 'held' ? 'Waits for a decision' : 'Waits behind a held run';
  return `${state === 'queued' ? 'Queued' : 'Begun'} at ${minuteOf(since)}. If it stays so, no worker is running: start one with “reconcile worker”.`;
}
