import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expectedChanges, NIGHT_CHECKS, writeNightOfSeries } from './data.mjs';
import { contest, reconcile, timed } from './measure.mjs';

const clear = (path) => rmSync(path, { recursive: true, force: true });

/** Commits some nights of the series once. What it returns times another, each time on that same table. */
async function tableOf(folder, rows, nights, settings) {
  const source = (night) => `night${night}.csv`;
  const run = async (night) => {
    if (!existsSync(join(folder, source(night)))) await writeNightOfSeries(join(folder, source(night)), rows, night);
    const asOf = new Date(Date.UTC(2025, 0, 2 + night)).toISOString();
    return timed(folder, reconcile('run', 'job.json', '--source', source(night), '--as-of', asOf, '--memory', '2GB'));
  };
  if (!existsSync(join(folder, 'built'))) {
    clear(folder);
    mkdirSync(folder, { recursive: true });
    const job = { name: 'accounts', source: source(0), key: 'id', checks: NIGHT_CHECKS, ...settings };
    writeFileSync(join(folder, 'job.json'), JSON.stringify(job));
    for (const night of nights) {
      await run(night);
      clear(join(folder, source(night)));
      await timed(folder, reconcile('vacuum', 'job.json', '--retain', '0s'));
    }
    execFileSync('mv', ['warehouse', 'built'], { cwd: folder });
  }
  return (night) => async () => {
    clear(join(folder, 'warehouse'));
    execFileSync('cp', ['-Rl', 'built', 'warehouse'], { cwd: folder });
    const result = await run(night);
    const { inserted, updated, deleted } = result.answer.changes;
    assert.deepEqual({ inserted, updated, deleted }, expectedChanges('accounts', rows));
    assert.equal(result.answer.past?.placed, night < nights.at(-1) ? 0 : undefined);
    return result;
  };
}

export const lateData = {
  async late({ root, rounds, rows }) {
    const nights = Array.from({ length: 31 }, (_, night) => night).filter((night) => night !== 27);
    const night = await tableOf(join(root, `late-${rows}`), rows, nights, { 'out-of-order': 'accept' });
    await contest(`${rows.toLocaleString('en')} rows with 30 versions, with --memory 2GB`, rounds, {
      'the next night': night(31),
      'an export that is three nights late': night(27),
    });
  },

  async 'valid-from'({ root, rounds, rows }) {
    const second = async (name, settings) => (await tableOf(join(root, `${name}-${rows}`), rows, [0], settings))(1);
    await contest(`A night of ${rows.toLocaleString('en')} rows, with --memory 2GB`, rounds, {
      'without valid-from': await second('as-of', {}),
      'with valid-from': await second('valid-from', { 'valid-from': 'changed_at' }),
    });
  },
};
