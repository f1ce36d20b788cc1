import { progressText } from '../../src/report/progress-text';
import { withQueryProgress } from '../../cli/status-line';

afterEach(() => jest.useRealTimers());

test('progress reads as one line', () => {
  const progress = { step: 'Compute the changes', rows: 5e6, parts: 8, partsDone: 3, secondsLeft: 12 };
  expect(progressText(progress)).toBe('Compute the changes: 5,000,000 rows, 3 of 8 parts done, about 12s left');
  expect(progressText({ step: 'Commit', parts: 1, partsDone: 0 })).toBe('Commit');
});

test('each long query shows as a pass, and the line is cleared even if the work fails', async () => {
  jest.useFakeTimers();
  const shown = [];
  async function work(onProgress) {
    for (const share of [0.1, 0.2, 0.01]) {
      onProgress(share);
      jest.advanceTimersByTime(1000);
    }
    throw new Error('No space left.');
  }
  await expect(withQueryProgress('Comparing', work, (text) => shown.push(text))).rejects.toThrow('No space left.');
  expect(shown).toEqual([
    'Comparing, pass 1: 10% done',
    'Comparing, pass 1: 20% done, about 8s left',
    'Comparing, pass 2: 1% done',
    '',
  ]);
});
