import { setTimeout as sleep } from 'node:timers/promises';
import { formatCount, harmless, plural } from '../src/model/text';
import type { RunProgress } from '../worker/client/progress';
import type { JobSession } from './job-session';
import { statusLine, timeLeft } from './status-line';

const EVERY_MS = 1000;

/** Such as `Compute the changes: 5,000,000 rows, 3 of 8 parts done, about 12s left`. */
export function progressText({ step, rows, parts, partsDone, secondsLeft, retrying }: RunProgress): string {
  const details = [
    rows !== undefined && plural(rows, 'row'),
    parts > 1 && `${formatCount(partsDone)} of ${formatCount(parts)} parts done`,
    secondsLeft !== undefined && timeLeft(secondsLeft),
    retrying && `trying again after: ${retrying}`,
  ].filter(Boolean);
  return harmless(details.length > 0 ? `${step}: ${details.join(', ')}` : step);
}

/** On a terminal, keeps one line up to date with the job's running step. Returns what ends and clears it. */
export function showProgress({ client, job }: JobSession): () => void {
  const show = statusLine();
  if (!show) return () => undefined;
  const stop = new AbortController();

  async function keepUp(): Promise<void> {
    const { readProgress } = await import('../worker/client/progress.js');
    for (;;) {
      await sleep(EVERY_MS, undefined, { signal: stop.signal });
      const running = (await job.status()).runs.find(({ state }) => state === 'running');
      const progress = running && (await readProgress(client, job.address, running.runId));
      if (stop.signal.aborted) return;
      if (progress) show?.(progressText(progress));
    }
  }
  // The run does not depend on it.
  keepUp().catch(() => undefined);

  return () => {
    stop.abort();
    show('');
  };
}
