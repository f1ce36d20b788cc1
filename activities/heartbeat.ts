import type { Context } from '@temporalio/activity';
import type { Heartbeat } from '../src/model/work';

const EVERY_MS = 1000;
/** An earlier estimate is mostly noise. */
const ESTIMATE_FROM_SHARE = 0.05;

/** Heartbeats on a timer while `work` runs, with the progress of its current query. */
export async function withHeartbeats<T>(
  context: Pick<Context, 'heartbeat'>,
  rows: number | undefined,
  work: (onProgress: (share: number) => void) => Promise<T>,
): Promise<T> {
  let beat: Heartbeat = { rows };
  let first: { share: number; at: number } | undefined;

  function onProgress(share: number): void {
    // A share that falls belongs to the next query.
    if (!first || share < (beat.share ?? 0)) first = { share, at: Date.now() };
    const gained = share - first.share;
    const seconds = (Date.now() - first.at) / 1000;
    const secondsLeft = gained >= ESTIMATE_FROM_SHARE ? Math.ceil((seconds * (1 - share)) / gained) : undefined;
    beat = { rows, share, secondsLeft };
  }

  const timer = setInterval(() => context.heartbeat(beat), EVERY_MS);
  try {
    return await work(onProgress);
  } finally {
    clearInterval(timer);
  }
}
