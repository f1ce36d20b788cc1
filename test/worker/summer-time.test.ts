import { z } from 'zod';
import { operationsShape, toOperations } from '../../src/jobs/operations';
import { clockChangeWarnings } from '../../worker/client/summer-time';

const warningsOf = (cron, timezone) => clockChangeWarnings({ cron, timezone }, new Date('2025-01-01'));
const parse = (settings) => toOperations(z.object(operationsShape).parse(settings));

test('a time that summer time skips or repeats is warned of', () => {
  expect(warningsOf('30 2 * * *', 'America/New_York')).toEqual([expect.stringMatching(/2025-03-09, 02:30 .* skipped/)]);
  expect(warningsOf('0 2 * * *', 'Europe/Berlin')).toEqual([
    expect.stringMatching(/2025-03-30, 02:00 .* skipped/),
    expect.stringMatching(/2025-10-26, 02:00 .* twice/),
  ]);
});

test.each([
  ['0 3 * * *', 'Europe/Berlin'],
  ['30 2 * * 1-5', 'Europe/Berlin'],
  ['30 * * * *', 'Europe/Berlin'],
  ['30 2 * * *', 'UTC'],
])('%s in %s is safe', (cron, timezone) => {
  expect(warningsOf(cron, timezone)).toEqual([]);
});

test('a time zone is spelled as Temporal needs it', () => {
  expect(parse({ schedule: { cron: '0 2 * * MON', timezone: 'europe/berlin' } }).schedule.timezone).toBe(
    'Europe/Berlin',
  );
});

test.each([
  [{ cron: '0 25 * * *' }, /five fields/],
  [{ cron: '0 0 2 * * *' }, /five fields/],
  [{ cron: '0 2 L * *' }, /five fields/],
  [{ cron: '0 2 * * *', timezone: 'Berlin' }, /not a time zone/],
  [{ cron: '0 2 * * *', every: '1h' }, /either cron/],
])('the schedule %j is refused', (schedule, message) => {
  expect(() => parse({ schedule })).toThrow(message);
});
