import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expectedChanges, NIGHT_CHECKS, nights } from './data.mjs';
import { contest, node, reconcile, timed } from './measure.mjs';

function assertChanges({ inserted, updated, deleted }, rows) {
  assert.deepEqual({ inserted, updated, deleted }, expectedChanges('accounts', rows));
}

/** Commits the first night. What it returns times the second, each time on that same table. */
export async function secondNight(root, { rows, parts }, ...flags) {
  const folder = await nights(root, { rows, format: 'csv', parts });
  const source = (night) => `night${night}${parts ? '' : '.csv'}`;
  const clear = (...names) => names.forEach((name) => rmSync(join(folder, name), { recursive: true, force: true }));
  clear('warehouse', 'first', '.reconcile');
  writeFileSync(
    join(folder, 'job.json'),
    JSON.stringify({ name: 'accounts', source: source(2), key: 'id', checks: NIGHT_CHECKS }),
  );
  await timed(folder, reconcile('run', 'job.json', '--source', source(1), ...flags));
  execFileSync('mv', ['warehouse', 'first'], { cwd: folder });
  async function run(...more) {
    clear('warehouse');
    // Links will do, since no file of a table is ever written twice.
    execFileSync('cp', ['-Rl', 'first', 'warehouse'], { cwd: folder });
    const result = await timed(folder, reconcile('run', 'job.json', ...flags, ...more));
    assertChanges(result.answer.changes, rows);
    return result;
  }
  return Object.assign(run, { folder });
}

async function againstScript({ root, rounds }, rows) {
  const previous = join(await nights(root, { rows, format: 'parquet' }), 'night1.parquet');
  const ours = await secondNight(root, { rows });
  await contest(`A night of ${rows.toLocaleString('en')} rows from CSV`, rounds, {
    async 'a DuckDB script by hand'() {
      const result = await timed(ours.folder, node('by-hand.mjs', 'night', previous));
      assertChanges(result.answer, rows);
      return result;
    },
    'reconcile run': ours,
  });
}

async function onWorkers(count, night) {
  const workers = [];
  try {
    while (workers.length < count) {
      const [program, ...args] = reconcile('worker', 'job.json', '--threads', '1');
      workers.push(spawn(program, args, { cwd: night.folder, stdio: ['ignore', 'pipe', 'ignore'] }));
      await once(workers.at(-1).stdout, 'data');
    }
    return { seconds: (await night()).seconds };
  } finally {
    await Promise.all(workers.map((worker) => worker.kill() && once(worker, 'close')));
  }
}

export const nightly = {
  night: (options) => againstScript(options, options.rows),
  'small-night': (options) => againstScript(options, 1000),

  async large({ root, rounds, rows }) {
    const contestants = {};
    for (const count of [rows, 10 * rows]) {
      contestants[`${count.toLocaleString('en')} rows`] = await secondNight(root, { rows: count }, '--memory', '2GB');
    }
    await contest('A night from one CSV file, with --memory 2GB', rounds, contestants);
  },

  async workers({ root, rounds, rows }) {
    const night = await secondNight(root, { rows: 4 * rows, parts: 8 });
    await contest(`A night of ${(4 * rows).toLocaleString('en')} rows from 8 CSV files`, rounds, {
      'two workers of one thread': () => onWorkers(2, night),
      'one worker of one thread': () => onWorkers(1, night),
    });
  },
};
