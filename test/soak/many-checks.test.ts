import { hostOf } from '../support/host';
import { csv } from '../support/temporal';

const positive = (at) => ({
  check: 'numeric-min-check',
  'check-id': `id-is-at-least-minus-${at}`,
  columns: ['id'],
  'min-value': -at,
});
const { jobOf, workflows } = hostOf({
  thorough: { checks: Array.from({ length: 1300 }, (_, at) => positive(at)) },
});

test('25 runs with 1,300 checks pass through continue-as-new with small payloads', async () => {
  const job = await jobOf('thorough');
  const dataset = workflows().getHandle(job.address.datasetId);
  for (let version = 0; version < 25; version++) {
    const { checks, ...result } = await job.night(csv(2, `v${version}`));
    expect([result, checks.length]).toMatchObject([{ status: 'committed', version }, 1300]);
  }
  const started = (await dataset.fetchHistory()).events[0].workflowExecutionStartedEventAttributes;
  const { data } = started.input.payloads[0];
  expect(JSON.parse(Buffer.from(data).toString()).ended.length).toBeGreaterThan(10);
  expect(data.length).toBeLessThan(150_000);
  expect(await job.versions()).toHaveLength(25);
});
