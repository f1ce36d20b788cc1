import { randomBytes } from 'node:crypto';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { reconcileClient } from '../../worker/client/client';
import { reconcile } from './cli';
import { folderWith } from './folder';
import { startFaultyHost, startTemporal, timelineOf, versionsOf } from './temporal';

// Every scenario plays the same two nights, and must end with the table of a run that nothing disturbed.
const filler = Array.from({ length: 3300 }, () => randomBytes(32).toString('hex'));
const rows = (from, to, mark) =>
  Array.from({ length: to - from }, (_, at) => from + at)
    .map((id) => `${id},${mark(id)},${filler[id]}\n`)
    .join('');
const FILES = {
  'night1.csv': `id,v,filler\n${rows(0, 3000, () => 'a')}`,
  'night2.csv': `id,v,filler\n${rows(200, 3300, (id) => ['', 'b'][id % 50] ?? 'a')}`,
  'marks.csv': 'v\na\nb\n',
};
export const job = (name) => ({
  name,
  source: 'night1.csv',
  key: ['id'],
  references: { marks: 'marks.csv' },
  checks: [{ check: 'null-check', 'check-id': 'has-v', columns: ['v'] }],
});
export const night = (folder, n) => ({
  source: join(folder, `night${n}.csv`),
  asOf: `2025-01-0${n}`,
  exportId: `night${n}`,
});
export const runArgs = (n, file = 'job.json') => [
  'run',
  file,
  '--source',
  `night${n}.csv`,
  '--as-of',
  `2025-01-0${n}`,
  '--json',
];
export const withId = (n, file) => [...runArgs(n, file), '--export-id', `night${n}`];
export const newFolder = (names = ['job']) =>
  folderWith({ ...FILES, ...Object.fromEntries(names.map((name) => [`${name}.json`, job(name)])) });

export async function tableOf(folder, file = 'job.json') {
  const versions = (await versionsOf(folder, file)).map(({ version, asOf, rows, changes }) => ({
    version,
    asOf,
    rows,
    changes,
  }));
  return { versions, timeline: await timelineOf(folder, file) };
}

export let undisturbed;
const firstNight = folderWith();
const leftovers = [];

beforeAll(async () => {
  const folder = newFolder();
  await reconcile(folder, withId(1));
  cpSync(join(folder, 'warehouse/job'), firstNight, { recursive: true });
  await reconcile(folder, withId(2));
  undisturbed = await tableOf(folder);
  expect(undisturbed.versions[1].changes).toMatchObject({ inserted: 294, updated: 56, deleted: 200, withheld: 56 });
});

afterEach(async () => {
  for (const stop of leftovers.splice(0).reverse()) await stop();
});

export function afterFirstNight(names = ['job']) {
  const folder = newFolder(names);
  for (const name of names) cpSync(firstNight, join(folder, 'warehouse', name), { recursive: true });
  return folder;
}

/** The first night's table, a server, and a way to start workers on it. They are ended after the test. */
export async function scene(names) {
  const folder = afterFirstNight(names);
  const temporal = await startTemporal(folder);
  leftovers.push(temporal.stop);
  async function worker({ jobs = [folder], limits, ...settings } = {}) {
    const host = await startFaultyHost(folder, { jobs, address: temporal.address, ...settings }, { limits });
    leftovers.push(() => host.stop('SIGKILL'));
    return host;
  }
  return {
    folder,
    temporal,
    worker,
    jobOf: (name = 'job') => reconcileClient(temporal.client, join(folder, `${name}.json`)),
  };
}
