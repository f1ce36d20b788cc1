import { join } from 'node:path';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { readRows } from '../../src/index';
import { reconcileClient } from '../../worker/client/client';
import { ReconcilePlugin } from '../../worker/plugin/plugin';
import { bundleOf, ownBundle } from './bundle';
import { folderWith, writeFiles } from './folder';
import { jobNamed, startTemporal, until } from './temporal';

// The plugin runs from its source here, and only the build has workflows to bundle.
jest.mock('../../worker/plugin/bundle', () => jest.requireActual('../../dist/worker/plugin/bundle.js'));

/** A host of the plugin for the tests of one file, with the workflows of host-workflows.cjs on the queue "host". */
export function hostOf(jobs) {
  const folder = folderWith(
    Object.fromEntries(Object.entries(jobs).map(([name, more]) => [`${name}.json`, jobNamed(name, more)])),
  );
  const notes = [];
  let temporal, connection, worker, running;
  let executions = 0;

  /** Keeps what a workflow was given, with the rows that it refers to. */
  async function note(given) {
    const rows = given.staged ?? given.quarantine ?? given.changeSet;
    const ids = rows && [...(await readRows(rows, { columns: ['id'] })).getChild('id')].map(Number);
    notes.push({ ...given, ids });
  }

  beforeAll(async () => {
    Runtime.install({
      logger: new DefaultLogger('ERROR', () => undefined),
      telemetryOptions: { logging: { filter: { core: 'ERROR' }, forward: {} } },
      shutdownSignals: [],
    });
    const bundles = Promise.all([bundleOf(join(__dirname, 'host-workflows.cjs')), ownBundle()]);
    temporal = await startTemporal(folder);
    await temporal.client.connection.operatorService.addSearchAttributes({
      namespace: 'default',
      searchAttributes: { ReconcileStatus: 2, ReconcileAsOf: 6 },
    });
    await until(() => temporal.client.workflow.count("ReconcileStatus = ''").catch(() => undefined));
    connection = await NativeConnection.connect({ address: temporal.address });
    worker = await Worker.create({
      connection,
      taskQueue: 'host',
      debugMode: true,
      workflowBundle: (await bundles)[0],
      activities: { note },
      plugins: [new ReconcilePlugin({ jobs: [folder] })],
    });
    running = worker.run();
  });
  afterAll(async () => {
    worker?.shutdown();
    await running;
    await connection?.close();
    await temporal?.stop();
  });
  beforeEach(() => void notes.splice(0));

  const start = (workflow, ...args) =>
    temporal.client.workflow.start(workflow, { taskQueue: 'host', workflowId: `host-${++executions}`, args });

  async function jobOf(name) {
    const client = await reconcileClient(temporal.client, join(folder, `${name}.json`));
    const write = (content) => writeFiles(folder, { [`${name}.csv`]: content });
    const begin = (script, content, input) => (write(content), start('scripted', script, { job: name, ...input }));
    return {
      ...client,
      begin,
      night: (content, options) => (write(content), client.run(options)),
      scripted: async (...given) => (await begin(...given)).result(),
      idle: () => until(async () => (await client.status()).runs.length === 0),
    };
  }

  return { folder, notes, start, jobOf, workflows: () => temporal.client.workflow };
}
