import { rmSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { snapshot } from '../../src';
import { reconcile, startReconcile } from '../support/cli';
import { folderWith, writeFiles } from '../support/folder';
import { shopExport, shopFiles, versionCounts } from '../support/shop';
import { isAlive, until } from '../support/temporal';

test("a hold outlasts Temporal's state, and so does a command that is killed at random", async () => {
  const folder = folderWith({ ...shopFiles({ customers: { guards: { 'max-deleted': 0 } } }), ...shopExport([1, 2]) });
  const forget = async () => {
    const state = join(folder, '.reconcile/server.json');
    const keeper = await readFile(state, 'utf8').then(JSON.parse, () => undefined);
    await until(() => !keeper || !isAlive(keeper.pid));
    rmSync(join(folder, '.reconcile'), { recursive: true });
  };
  const began = Date.now();
  await reconcile(folder, ['run', 'shop.json']);
  const length = Date.now() - began;

  const ids = [1, 2];
  for (const percent of fc.sample(fc.integer({ min: 60, max: 95 }), { seed: 1, numRuns: 3 })) {
    writeFiles(folder, shopExport((ids.push(ids.length + 1), ids)));
    const killed = startReconcile(folder, ['run', 'shop.json']);
    await sleep((length * percent) / 100);
    killed.child.kill('SIGKILL');
    await killed.done;
    await forget();
    const rows = await Promise.all(
      ['customers', 'lines'].map((job) => snapshot(join(folder, `${job}.json`), { group: join(folder, 'shop.json') })),
    );
    expect(rows[0].numRows).toBe(rows[1].numRows);
  }

  writeFiles(folder, shopExport([1]));
  expect((await reconcile(folder, ['run', 'shop.json'])).status).toBe(3);
  await forget();
  expect((await reconcile(folder, ['approve', 'shop.json', '--json'])).json()).toMatchObject({
    status: 'committed',
    decision: { approved: true },
  });
  expect(new Set(await versionCounts(folder)).size).toBe(1);
});
