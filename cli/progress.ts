import { setTimeout as sleep } from 'node:timers/promises';
import { progressText } from '../src/report/progress-text';
import type { JobSession } from './job-session';
import { statusLine } from './status-line';

const EVERY_MS = 1000;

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
