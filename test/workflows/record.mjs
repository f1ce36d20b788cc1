// Records the histories of every kind of workflow, for replay.test.ts. Run it after a build, and keep the old files.
import { createHash } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { Client } from '@temporalio/client';
import proto from '@temporalio/proto';
import { NativeConnection } from '@temporalio/worker';
import { loadJob } from '../../dist/src/jobs/load-job.js';
import { reconcileClient } from '../../dist/worker/client/client.js';
import { createWorker } from '../../dist/worker/runtime/create-worker.js';
import { embeddedServer } from '../../dist/worker/runtime/embedded/server.js';

const folder = mkdtempSync(join(tmpdir(), 'recording-'));
process.chdir(folder);
const exportOf = (rows) => {
  const source = join(folder, 'export.csv');
  writeFileSync(source, `id,v\n${Array.from({ length: rows }, (_, id) => `${id},a\n`).join('')}`);
  return source;
};

async function play(job) {
  await (await job.notify({ wait: true })).result();
  await (await job.backfill({ exports: [{ source: exportOf(9), asOf: '2025-01-02', exportId: 'first' }] })).result();
  await job.run({ source: exportOf(7), asOf: '2025-01-05' });
  await job.run({ source: exportOf(9), asOf: '2025-01-03' });
  await job.approve({ by: 'ops' });
  await job.run({ source: 'absent.csv' });
  await job.run({ source: exportOf(4), dryRun: true });
  await job.run();
  await job.run({ source: exportOf(3) });
  await job.reject({ by: 'ops' });
  await job.cancel((await job.run()).runId);
  await job.restore(0);
  await job.vacuum({ retainMs: 0 });
  await job.compare();
  await job.check();
  exportOf(10);
  await (await job.notify({ wait: true })).result();
  await job.run({ source: exportOf(1) });
}

const loaded = await loadJob({
  ...{ name: 'recorded', source: 'export.csv', key: ['id'], partitions: 2, guards: { 'max-deleted': 1 } },
  'wait-for': { deadline: '1s', poll: '1s', quiet: '1s' },
});
const server = await embeddedServer(folder);
const connection = await NativeConnection.connect({ address: (await server.ready).address });
const client = new Client({ connection, identity: 'recorder' });
const worker = await createWorker({ connection, client }, { jobs: [loaded] }, { identity: 'recorder' });
await worker.runUntil(async () => play(await reconcileClient(client, loaded)));

// The server's list of workflows lags a little.
await sleep(2000);
const histories = [];
for await (const { workflowId, runId, type } of client.workflow.list()) {
  const history = await client.workflow.getHandle(workflowId, runId).fetchHistory();
  // A stack trace would name the folders of this machine.
  const plain = JSON.stringify(proto.temporal.api.history.v1.History.fromObject(history), (key, value) =>
    key === 'stackTrace' ? undefined : value,
  );
  histories.push({ workflowId, type, history: JSON.parse(plain) });
}
const content = gzipSync(JSON.stringify(histories));
const name = `${createHash('sha256').update(content).digest('hex').slice(0, 8)}.json.gz`;
writeFileSync(new URL(`histories/${name}`, import.meta.url), content);
console.log(`Recorded ${histories.length} histories in ${name}.`);
await connection.close();
await server.release();
rmSync(folder, { recursive: true });
