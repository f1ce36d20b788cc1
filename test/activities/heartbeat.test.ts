import { withHeartbeats } from '../../activities/heartbeat';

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
