import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { reconcileClient } from '../dist/worker/index.js';
import { expectedChanges, nights } from './data.mjs';
import { contest, reconcile, timed } from './measure.mjs';

function folderWith(folder, files) {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  for (const [name, content] of Object.entries(files))
    writeFileSync(join(folder, `${name}.json`), JSON.stringify(content));
  return folder;
}

/** A group of small tables on a running worker. Each `night` changes one row of each, and times what it is given. */
async function withSmallTables(root, count, work) {
  const names = Array.from({ length: count }, (_, at) => `t${at}`);
  const queue = { 'task-queue': 'bench' };
  const folder = folderWith(join(root, `group-${count}`), {
    ...Object.fromEntries(names.map((name) => [name, { name, source: `${name}.csv`, key: 'id', ...queue }])),
    all: { group: 'all', jobs: names.map((name) => `${name}.json`), ...queue },
  });
  let nightsSoFar = 0;
  async function night(run) {
    const lines = Array.from({ length: 1000 }, (_, id) => `${id},${id === 0 ? nightsSoFar : 0}\n`).join('');
    for (const name of names) writeFileSync(join(folder, `${name}.csv`), `id,v\n${lines}`);
    const began = performance.now();
    const results = await run();
    assert.equal(
      results.reduce((sum, { changes }) => sum + changes.updated, 0),
      nightsSoFar++ > 0 ? count : 0,
    );
    return { seconds: (performance.now() - began) / 1000, results };
  }

  const [program, ...args] = reconcile('worker', 'all.json');
  const worker = spawn(program, args, { cwd: folder, stdio: ['ignore', 'pipe', 'ignore'] });
  const connection = await Connection.connect({ address: JSON.parse(await once(worker.stdout, 'data')).address });
  try {
    const client = new Client({ connection });
    const [group, ...jobs] = await Promise.all(
      ['all', ...names].map((name) => reconcileClient(client, join(folder, `${name}.json`))),
    );
    await work({ night, group, jobs, client });
  } finally {
    await connection.close();
    await (worker.kill() && once(worker, 'close'));
  }
}

const notified = (clients) => () => Promise.all(clients.map(async (each) => (await each.notify()).result()));

export const groups = {
  'group-small': ({ root, rounds }) =>
    withSmallTables(root, 50, async ({ night, group, jobs }) => {
      await night(notified([group]));
      await contest('A night of 50 tables of 1,000 rows, on a running worker', rounds, {
        'each notified by itself': () => night(notified(jobs)),
        'as a group': () => night(notified([group])),
      });
    }),

  'group-500': ({ root }) =>
    withSmallTables(root, 500, async ({ night, group, client }) => {
      const { seconds, results } = await night(async () => [await group.run()]);
      const run = await client.workflow.getHandle(`${group.address.datasetId}/${results[0].runId}`).describe();
      console.log(
        `\nA group of 500 tables: ${seconds.toFixed(0)} s, ${run.historyLength} events, ${(run.historySize / 1e6).toFixed(1)} MB of history`,
      );
    }),

  async 'group-large'({ root, rounds, rows }) {
    const sizes = { a: rows / 5, b: (2 * rows) / 5, c: rows };
    const names = Object.keys(sizes);
    const folder = folderWith(join(root, 'group-large'), {
      all: { group: 'all', jobs: names.map((name) => `${name}.json`) },
    });
    async function useNight(night) {
      for (const name of names) {
        const source = join(await nights(root, { rows: sizes[name], format: 'csv' }), `night${night}.csv`);
        writeFileSync(join(folder, `${name}.json`), JSON.stringify({ name, source, key: 'id' }));
      }
    }
    const run = (name) => timed(folder, reconcile('run', `${name}.json`, '--memory', '2GB'));
    await useNight(1);
    await run('all');
    execFileSync('mv', ['warehouse', 'first'], { cwd: folder });
    await useNight(2);
    const nightOf = (files) => async () => {
      rmSync(join(folder, 'warehouse'), { recursive: true, force: true });
      execFileSync('cp', ['-Rl', 'first', 'warehouse'], { cwd: folder });
      const runs = [];
      for (const name of files) runs.push(await run(name));
      const sum = (of) => runs.reduce((total, each) => total + of(each), 0);
      assert.equal(
        sum(({ answer }) => answer.changes.updated),
        expectedChanges('accounts', (8 * rows) / 5).updated,
      );
      return { seconds: sum(({ seconds }) => seconds), peak: Math.max(...runs.map(({ peak }) => peak)) };
    };
    await contest(`A night of three tables of ${Object.values(sizes).join(', ')} rows, with --memory 2GB`, rounds, {
      'one after the other': nightOf(names),
      'as a group': nightOf(['all']),
    });
  },
};
