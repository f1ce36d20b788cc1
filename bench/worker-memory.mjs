// node bench/worker-memory.mjs [runs]: the memory of one `reconcile worker` over many tiny runs.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { Client, Connection } from '@temporalio/client';
import { reconcileClient } from '../dist/worker/index.js';
import { here } from './measure.mjs';

const runs = Number(process.argv[2] ?? 1000);
const every = Math.ceil(runs / 20);
const METRICS = ['process_resident_memory_bytes', 'nodejs_heap_size_total_bytes', 'nodejs_heap_size_used_bytes'];

const folder = mkdtempSync(join(tmpdir(), 'reconcile-bench-'));
const file = join(folder, 'job.json');
writeFileSync(file, JSON.stringify({ name: 'tiny', source: 'export.csv', key: 'id' }));
const command = [here('../dist/cli/main.js'), 'worker', file, '--monitor', '0', '--json'];
const worker = spawn(process.execPath, command, { stdio: ['ignore', 'pipe', 'ignore'] });
const ended = once(worker, 'close');

async function addresses() {
  let printed = '';
  for await (const line of createInterface(worker.stdout)) {
    printed += line;
    if (line.endsWith('}')) return JSON.parse(printed);
  }
  throw new Error('The worker did not start.');
}

async function megabytes(monitor) {
  const metrics = await (await fetch(new URL('/metrics', monitor))).text();
  return METRICS.map((name) => Math.round(new RegExp(`^${name} (.*)`, 'm').exec(metrics)[1] / 1e6));
}

const printRow = (cells) => console.log(cells.map((cell) => String(cell).padStart(14)).join(''));

try {
  const { address, monitor } = await addresses();
  const connection = await Connection.connect({ address });
  const job = await reconcileClient(new Client({ connection }), file);
  const began = performance.now();
  printRow(['Runs', 'Seconds', 'Resident MB', 'Heap MB', 'Heap used MB']);
  for (let run = 1; run <= runs; run++) {
    writeFileSync(join(folder, 'export.csv'), `id,v\n1,${run}\n2,0\n3,0\n`);
    assert.equal((await job.run()).version, run - 1);
    if (run === 1 || run % every === 0)
      printRow([run, Math.round((performance.now() - began) / 1000), ...(await megabytes(monitor))]);
  }
  await connection.close();
} finally {
  worker.kill();
  await ended;
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
}
