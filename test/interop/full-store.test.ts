import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { reconcile } from '../support/cli';
import { folderWith } from '../support/folder';
import { csv, jobNamed } from '../support/temporal';

test('a full store is named, `status` shows the failure, and `vacuum` makes room at once', async () => {
  const folder = folderWith({ 't.json': jobNamed('t'), 't.csv': csv(3), 'next.csv': csv(4) });
  const table = join(folder, 'warehouse/t');
  const preload = `--require ${JSON.stringify(join(__dirname, '../support/full-disk.cjs'))}`;
  const command = (name, ...flags) =>
    reconcile(folder, [name, 't.json', ...flags], { FULL_DISK: table, NODE_OPTIONS: preload });
  const lastResult = async () => (await command('status', '--json')).json().jobs[0].last;
  const { runId } = (await reconcile(folder, ['run', 't.json', '--json'])).json();

  const message = expect.stringContaining(`The store is full: there is no space left in ${table}.`);
  expect(await command('run', '--source', 'next.csv')).toMatchObject({ status: 2, stderr: message });
  expect(await lastResult()).toMatchObject({ status: 'failed', reasons: [message] });

  expect((await command('vacuum', '--retain', '0s', '--json')).json().removed.abandoned.files).toBeGreaterThan(0);
  expect(readdirSync(join(table, '_runs')).sort()).toEqual([runId, 'ledger', 'results']);
  expect(await lastResult()).toMatchObject({ status: 'failed' });

  await reconcile(folder, ['run', 't.json', '--source', 'next.csv']);
  expect(await lastResult()).toMatchObject({ status: 'committed', version: 1 });
});
