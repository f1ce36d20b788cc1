// node bench/worker-memory.mjs [runs]: the memory of one `reconcile worker` over many tiny runs.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { withWorker } from './estate.mjs';

const runs = Number(process.argv[2] ?? 1000);
const every = Math.ceil(runs / 20);
const METRICS = ['process_resident_memory_bytes', 'nodejs_heap_size_total_bytes', 'nodejs_heap_size_used_bytes'];

const folder = mkdtempSync(join(tmpdir(), 'reconcile-bench-'));
const file = join(folder, 'job.json');
writeFileSync(file, JSON.stringify({ name: 'tiny', source: 'export.csv', key: 'id' }));

const printRow = (cells) => console.log(cells.map((cell) => String(cell).padStart(14)).join(''));

try {
  await withWorker([file], async ([job], metrics) => {
    const began = performance.now();
    printRow(['Runs', 'Seconds', 'Resident MB', 'Heap MB', 'Heap used MB']);
    for (let run = 1; run <= runs; run++) {
      writeFileSync(join(folder, 'export.csv'), `id,v\n1,${run}\n2,0\n3,0\n`);
      assert.equal((await job.run()).version, run - 1);
      if (run > 1 && run % every > 0) continue;
      const megabytes = (await metrics(...METRICS)).map((bytes) => Math.round(bytes / 1e6));
      printRow([run, Math.round((performance.now() - began) / 1000), ...megabytes]);
    }
  });
} finally {
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
}
