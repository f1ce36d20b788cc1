import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { jobWith } from '../support/direct-run';

const withoutLines = (pattern) => (commit) => writeFileSync(commit, readFileSync(commit, 'utf8').replace(pattern, ''));

test.each([
  ['its newest commit', (commit) => rmSync(commit), /version 1 is missing/],
  ['a line that adds a file', withoutLines(/^{"add".*=true.*\n/m), /version 1 has 1 file, where .* counts 2/],
  ['the end of a commit', withoutLines(/^{"txn".*\n/m), /1\.json is damaged: it is cut short/],
  ['its whole log', (commit) => rmSync(join(commit, '..'), { recursive: true }), /_delta_log is empty or gone/],
])('a table that has lost %s neither answers nor takes a night', async (_, damage, message) => {
  const job = jobWith();
  for (const v of 'ab') await job.run(`id,v\n1,${v}\n`);
  damage(join(job.table, '_delta_log/00000000000000000001.json'));
  await expect(job.snapshot()).rejects.toThrow(message);
  await expect(job.run()).rejects.toThrow(message);
});
