import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { temporal } from '@temporalio/proto';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import * as workflows from '../../workflows';
import { ownBundle } from '../support/bundle';

const folder = join(__dirname, 'histories');
const recorded = readdirSync(folder)
  .flatMap((name) => JSON.parse(gunzipSync(readFileSync(join(folder, name))).toString()))
  .map((entry) => ({ ...entry, history: temporal.api.history.v1.History.fromObject(entry.history) }));

async function faultsIn(histories, change = (code) => code) {
  const options = { workflowBundle: { code: change((await ownBundle()).code) } };
  const faults = [];
  for await (const { workflowId, error } of Worker.runReplayHistories(options, histories)) {
    if (error) faults.push(`${workflowId}: ${error.message}`);
  }
  return faults;
}

beforeAll(() =>
  Runtime.install({
    logger: new DefaultLogger('ERROR', () => undefined),
    telemetryOptions: { logging: { filter: { core: 'ERROR' }, forward: {} } },
  }),
);

test('the recorded histories of every workflow replay on the current code', async () => {
  const names = Object.keys(workflows).filter((name) => !['reconcileActivities', 'reconcileWith'].includes(name));
  expect([...new Set(recorded.map(({ type }) => type))].sort()).toEqual(names.sort());
  expect(await faultsIn(recorded)).toEqual([]);
});

test('a change to the order of the steps would be noticed', async () => {
  const runs = recorded.filter(({ type }) => type === 'reconcileRun');
  const faults = await faultsIn(runs.slice(-1), (code) => code.replace('steps.judgeChecks(', 'steps.judgeGuards('));
  expect(faults).toEqual([expect.stringMatching(/nondeterminism/i)]);
});
