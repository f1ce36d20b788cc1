import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { embeddedServer } from '../../dist/worker/runtime/embedded/server.js';
import { reconcile } from '../support/cli';
import { folderWith } from '../support/folder';
import { freePort } from '../support/server';
import { isAlive, jobNamed, startService, until } from '../support/temporal';

const jobFolder = () => folderWith({ 'job.json': jobNamed('job') });

test('clients that start together share one server, which lives until the last leaves', async () => {
  const folder = jobFolder();
  const [first, second] = await Promise.all([embeddedServer(folder), embeddedServer(folder)]);
  const { pid } = await first.ready;
  expect(await second.ready).toEqual(await first.ready);
  await first.release();
  expect(isAlive(pid)).toBe(true);
  await second.release();
  expect(isAlive(pid)).toBe(false);
});

test("a folder's name may hold what a URI would read otherwise", async () => {
  const folder = join(folderWith({ 'C#/My%20Data?/job.json': jobNamed('job') }), 'C#/My%20Data?');
  const share = await embeddedServer(folder);
  await share.ready.finally(() => share.release());
  expect(readdirSync(join(folder, '.reconcile'))).toContain('temporal.db');
});

test('killing the last client leaves no server behind', async () => {
  const folder = jobFolder();
  const service = await startService(folder, ['job.json']);
  const share = await embeddedServer(folder);
  const { pid } = await share.ready;
  const keeper = JSON.parse(readFileSync(join(folder, '.reconcile/server.json'), 'utf8')).pid;
  await share.release();
  expect([pid, keeper].map(isAlive)).toEqual([true, true]);
  await service.stop('SIGKILL');
  await until(() => !isAlive(pid) && !isAlive(keeper));
});

test('a server that cannot be had is an error that names the mend', async () => {
  const folder = jobFolder();
  const address = `127.0.0.1:${await freePort()}`;
  const [absent, unanswered] = await Promise.all([
    reconcile(folder, ['run', 'job.json'], { TEMPORAL_CLI_PATH: join(folder, 'absent') }),
    reconcile(folder, ['run', 'job.json', '--address', address]),
  ]);
  expect(absent).toMatchObject({ status: 2, stderr: expect.stringMatching(/^error: TEMPORAL_CLI_PATH is .*absent/) });
  expect(unanswered).toMatchObject({ status: 2, stderr: expect.stringContaining(`does not answer at ${address}`) });
});
