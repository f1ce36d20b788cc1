// A worker of your own, with the plugin. It needs a Temporal server, such as `temporal server start-dev`.
//   TEMPORAL_ADDRESS=127.0.0.1:7233 node examples/plugin/main.mjs [store]
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Client } from '@temporalio/client';
import { loadClientConnectConfig } from '@temporalio/envconfig';
import { NativeConnection, Worker } from '@temporalio/worker';
import { ReconcilePlugin, reconcileClient } from 'temporal-reconcile/worker';
import * as activities from './activities.mjs';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

// A job is a file, or the same settings as an object.
const job = {
  name: 'customers',
  source: here('../data/customers-2025-03-01.csv'),
  key: ['customer_id'],
  store: process.argv[2] ?? mkdtempSync(join(tmpdir(), 'warehouse-')),
  checks: here('../checks.yaml'),
  references: { regions: here('../data/regions.csv') },
};

const { connectionOptions, namespace } = loadClientConnectConfig();
const connection = await NativeConnection.connect(connectionOptions);
const client = new Client({ connection, namespace });

const worker = await Worker.create({
  connection,
  namespace,
  taskQueue: 'exports',
  workflowsPath: here('workflows.mjs'),
  activities,
  plugins: [new ReconcilePlugin({ jobs: [job] })],
});

await worker.runUntil(async () => {
  const execute = (workflow, day) =>
    client.workflow.execute(workflow, { taskQueue: 'exports', workflowId: `${workflow}-${day}`, args: [day] });

  const { rows } = await execute('trialExport', '2025-03-02');
  console.log(`trial: ${rows.failed} of ${rows.total} rows would be quarantined`);

  const first = await execute('nightlyExport', '2025-03-01');
  console.log(`2025-03-01: ${first.status}, ${first.changes.inserted} inserted`);

  for (const day of ['2025-03-02', '2025-03-04']) {
    const { status, changes, reasons } = await execute('reviewedExport', day);
    console.log(
      [`${day}: ${status}`, `${changes.updated} updated`, `${changes.deleted} deleted`, ...reasons].join(', '),
    );
  }

  const customers = await reconcileClient(client, job);
  console.log(`versions: ${(await customers.versions()).map(({ version }) => version).join(', ')}`);
});
await connection.close();
