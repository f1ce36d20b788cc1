import { withHeartbeats } from '../../activities/heartbeat';
import { progressText } from '../../cli/progress';

afterEach(() => jest.useRealTimers());

test('heartbeats carry the rows, and the time left of the query that is running', async () => {
  jest.useFakeTimers();
  const heartbeat = jest.fn();
  await withHeartbeats({ heartbeat }, 500, async (onProgress) => {
    for (const share of [0.1, 0.2, 0.6, 0.01]) {
      onProgress(share);
      jest.advanceTimersByTime(1000);
    }
  });
  jest.advanceTimersByTime(5000);
  expect(heartbeat.mock.calls.flat()).toEqual([
    { rows: 500, share: 0.1 },
    { rows: 500, share: 0.2, secondsLeft: 8 },
    { rows: 500, share: 0.6, secondsLeft: 2 },
    { rows: 500, share: 0.01 },
  ]);
});

test('progress reads as one line', () => {
  const progress = { step: 'Compute the changes', rows: 5e6, parts: 8, partsDone: 3, secondsLeft: 12 };
  expect(progressText(progress)).toBe('Compute the changes: 5,000,000 rows, 3 of 8 parts done, about 12s left');
  expect(progressText({ step: 'Commit', parts: 1, partsDone: 0 })).toBe('Commit');
});
