import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expectedChanges, NIGHT_CHECKS, nights } from './data.mjs';
import { contest, node, reconcile, timed } from './measure.mjs';

export function assertChanges({ inserted, updated, deleted }, rows, kind = 'accounts') {
  assert.deepEqual({ inserted, updated, deleted }, expectedChanges(kind, rows));
}

/**
 * Commits the first night. What it returns times the second, each time on that same table. `settings` are added to the
 * job, and `command` gives the command line of the build to time.
 */
export async function secondNight(root, options, ...flags) {
  const { kind, rows, format = 'csv', parts, settings, command = reconcile, name = 'ours' } = options;
  const exports = await nights(root, { kind, rows, format, parts });
  const source = (night) => join(exports, `night${night}${parts ? '' : `.${format}`}`);
  const folder = join(exports, name);
  const clear = (path) => rmSync(join(folder, path), { recursive: true, force: true });
  clear('.');
  mkdirSync(folder);
  const job = { name: 'accounts', source: source(2), key: 'id', checks: NIGHT_CHECKS, ...settings };
  writeFileSync(join(folder, 'job.json'), JSON.stringify(job));
  const firstLoad = await timed(folder, command('run', 'job.json', '--source', source(1), ...flags));
  assert.equal(firstLoad.answer.changes.inserted, rows);
  execFileSync('mv', ['warehouse', 'first'], { cwd: folder });
  async function run(...more) {
    clear('warehouse');
    // Links will do, since no file of a table is ever written twice.
    execFileSync('cp', ['-Rl', 'first', 'warehouse'], { cwd: folder });
    const result = await timed(folder, command('run', 'job.json', ...flags, ...more));
    assertChanges(result.answer.changes, rows, kind);
    return result;
  }
  return Object.assign(run, { folder, exports, firstLoad });
}

export async function byHand(root, rows) {
  const previous = join(await nights(root, { rows, format: 'parquet' }), 'night1.parquet');
  const exports = await nights(root, { rows, format: 'csv' });
  return async () => {
    const result = await timed(exports, node('by-hand.mjs', 'night', previous));
    assertChanges(result.answer, rows);
    return result;
  };
}

async function againstScript({ root, rounds }, rows) {
  await contest(`A night of ${rows.toLocaleString('en')} rows from CSV`, rounds, {
    'a DuckDB script by hand': await byHand(root, rows),
    'reconcile run': await secondNight(root, { rows }),
  });
}

/** The script gets the plain night, which has as many rows and changes. */
async function realExports({ root, rounds, rows }) {
  const stamped = (name, settings) => secondNight(root, { kind: 'stamped', rows, name, settings });
  await contest(`Nights of ${rows.toLocaleString('en')} rows that cannot be matched by whole lines`, rounds, {
    'a DuckDB script by hand': await byHand(root, rows),
    'a quoted field in every row': await secondNight(root, { kind: 'quoted', rows }),
    'an ignored column always differs': await stamped('ignored', { compare: { ignore: ['used'] } }),
  });
}

/** Exports that DuckDB cannot read line by line. They are slower, so they get a fifth of the rows. */
async function slowExports({ root, rounds, rows: all }) {
  const rows = all / 5;
  await contest(`Nights of ${rows.toLocaleString('en')} rows in other formats`, rounds, {
    'tidy CSV': await secondNight(root, { rows }),
    'CSV with line breaks in quotes': await secondNight(root, { kind: 'multiline', rows }),
    'JSON Lines': await secondNight(root, { rows, format: 'jsonl' }),
  });
}

/** One column is replaced and two are added. None of them changes which rows differ between the nights. */
async function derivedColumns({ root, rounds, rows }) {
  const derive = {
    mail: 'upper(trim(mail))',
    branch_number: "cast(replace(branch, 'Branch ', '') as int)",
    cents: 'cast(balance * 100 as bigint)',
  };
  const source = { path: join(await nights(root, { rows, format: 'csv' }), 'night2.csv'), derive };
  await contest(`A night of ${rows.toLocaleString('en')} rows with derived columns`, rounds, {
    'without derive': await secondNight(root, { rows }),
    'three derived columns': await secondNight(root, { rows, name: 'derived', settings: { source } }),
  });
}

/** The nights that fingerprints cannot help, against another build. */
async function worstNights({ root, rounds, rows, against }) {
  if (!against) return console.log('\nThe scenario worst-nights needs --against, the folder of another build.');
  const other = (...args) => node(pathToFileURL(join(against, 'dist/cli/main.js')), ...args, '--json');
  const builds = { 'the other build': { name: 'other', command: other }, 'this build': {} };
  const nightOf = {};
  const firstLoads = Object.entries(builds).map(([title, build]) => [
    title,
    async () => {
      nightOf[title] = await secondNight(root, { kind: 'dense', rows, ...build });
      return nightOf[title].firstLoad;
    },
  ]);
  await contest(`A first load of ${rows.toLocaleString('en')} rows`, rounds, Object.fromEntries(firstLoads));
  await contest('A night in which 99% of them change', rounds, nightOf);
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
  'real-exports': realExports,
  'slow-exports': slowExports,
  derive: derivedColumns,
  'worst-nights': worstNights,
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
