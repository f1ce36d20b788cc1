import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { temporal } from '@temporalio/proto';
import { embeddedServer } from '../../dist/worker/runtime/embedded/server.js';
import { jsonRows } from '../../src/datasets/json-rows';
import { openSubject } from '../../src/history/subject';
import { timelineView } from '../../src/history/timeline';
import { listVersions } from '../../src/history/versions';
import { withEngine } from '../../src/sql/engine';
import { isolatedEnv, startReconcile } from './cli';

/** `id,v` and one line for each id from 1 to `count`. */
export function csv(count, value = 'a') {
  return `id,v\n${Array.from({ length: count }, (_, at) => `${at + 1},${value}\n`).join('')}`;
}

export function jobNamed(name, more = {}) {
  return { name, source: `${name}.csv`, key: ['id'], ...more };
}

/** Looks until it sees something truthy, and returns that. */
export async function until(look, what = look.toString()) {
  for (const deadline = Date.now() + 150_000; Date.now() < deadline; await sleep(50)) {
    const seen = await look();
    if (seen) return seen;
  }
  throw new Error(`Gave up waiting for ${what}`);
}

export function isAlive(pid) {
  try {
    process.kill(pid, 0);
    // A process that has died stays in the list until its parent reaps it.
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

/** Holds the folder's embedded server up, and connects to it. */
export async function startTemporal(folder) {
  const server = await embeddedServer(folder);
  const { address, pid } = await server.ready;
  const connection = await Connection.connect({ address });
  const stop = () => connection.close().then(server.release);
  return { address, pid, client: new Client({ connection }), stop };
}

/** The history of each workflow whose id starts so, as text in which the payloads can be read. */
export async function historyText(client, prefix) {
  const texts = [];
  for await (const { workflowId, runId } of client.workflow.list()) {
    if (!workflowId.startsWith(prefix)) continue;
    const history = await client.workflow.getHandle(workflowId, runId).fetchHistory();
    texts.push(Buffer.from(temporal.api.history.v1.History.encode(history).finish()).toString());
  }
  return texts;
}

async function whenReady(started) {
  let ended;
  started.done.then((result) => (ended = result));
  await until(() => {
    if (ended) throw new Error(`The worker ended with status ${ended.status}: ${ended.stderr}`);
    return started.output.stdout.endsWith('}\n');
  });
  const stop = (signal = 'SIGTERM') => (started.child.kill(signal), started.done);
  return { ...started, ...JSON.parse(started.output.stdout), stop };
}

/** Starts `reconcile worker`, and gives the addresses that it prints. */
export function startService(folder, args, env = {}) {
  return whenReady(startReconcile(folder, ['worker', ...args, '--json'], env));
}

/** Starts a host of the plugin that misbehaves as faulty-host.cjs describes. `limits` are for the shell's `ulimit`. */
export function startFaultyHost(folder, settings, { env = {}, limits = '-S -c 0' } = {}) {
  const command = [process.execPath, join(__dirname, 'faulty-host.cjs'), JSON.stringify(settings)];
  const child = spawn('/bin/sh', ['-c', `ulimit ${limits} && exec "$@"`, 'sh', ...command], {
    cwd: folder,
    env: isolatedEnv(env),
  });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  const done = new Promise((resolve) => child.on('close', (status, signal) => resolve({ status, signal, ...output })));
  return whenReady({ child, output, done });
}

const ask = (folder, file, question) =>
  withEngine({}, async (engine) => question(engine, await openSubject(engine, join(folder, file))));

export function versionsOf(folder, file) {
  return withEngine({}, (engine) => listVersions(engine, join(folder, file), {}));
}

/** Every row version of the job's table, in a fixed order. */
export function timelineOf(folder, file) {
  return ask(folder, file, async (engine, subject) => {
    const { table, orderBy } = await timelineView(engine, subject, {});
    return jsonRows(engine, table, { limit: 100_000, orderBy });
  });
}
