import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import tools from '../scripts/tools.cjs';
import { expectedChanges, nights, TWENTY_CHECKS } from './data.mjs';
import { contest, here, node, reconcile, timed } from './measure.mjs';

async function againstDataComPy(title, { root, rounds }, { kind = 'accounts', rows, format }) {
  const python = join(await tools.toolFolder('datacompy'), 'python');
  const folder = await nights(root, { kind, rows, format });
  const files = [`night1.${format}`, `night2.${format}`];
  async function checked(command, countsOf) {
    const run = await timed(folder, command);
    assert.deepEqual(countsOf(run.answer), expectedChanges(kind, rows));
    return run;
  }
  const ours = ({ rows }) => ({ inserted: rows.onlyInCompare, updated: rows.unequal, deleted: rows.onlyInBase });
  await contest(`Compare ${rows.toLocaleString('en')} rows, ${title}`, rounds, {
    'reconcile compare': () => checked(reconcile('compare', ...files, '--key', 'id'), ours),
    'DataComPy on Polars': () => checked([python, here('datacompy_peer.py'), ...files], (counts) => counts),
  });
}

export const comparing = {
  parquet: (options) => againstDataComPy('Parquet', options, { rows: options.rows, format: 'parquet' }),
  csv: (options) => againstDataComPy('CSV', options, { rows: options.rows, format: 'csv' }),
  'dense-csv': (options) =>
    againstDataComPy('CSV, 99% differing', options, { kind: 'dense', rows: options.rows, format: 'csv' }),
  dense: (options) =>
    againstDataComPy('99% differing', options, { kind: 'dense', rows: options.rows, format: 'parquet' }),
  wide: (options) =>
    againstDataComPy('200 columns, all unequal', options, { kind: 'wide', rows: options.rows / 25, format: 'parquet' }),
  'wide-two': (options) =>
    againstDataComPy('200 columns, two unequal', options, {
      kind: 'wide-two',
      rows: options.rows / 25,
      format: 'parquet',
    }),
  'medium-compare': (options) => againstDataComPy('CSV', options, { rows: 200_000, format: 'csv' }),
  'small-compare': (options) => againstDataComPy('CSV', options, { rows: 1000, format: 'csv' }),

  async checks({ root, rounds, rows }) {
    const folder = await nights(root, { rows, format: 'parquet' });
    writeFileSync(join(folder, 'checks.json'), JSON.stringify(TWENTY_CHECKS));
    async function checked(command, rowsOf) {
      const run = await timed(folder, command);
      assert.equal(rowsOf(run.answer), rows);
      return run;
    }
    await contest(`20 row checks on ${rows.toLocaleString('en')} Parquet rows`, rounds, {
      'one scan of their columns': () => checked(node('by-hand.mjs', 'scan'), (answer) => answer.rows),
      'reconcile check': () =>
        checked(reconcile('check', 'night2.parquet', '--checks', 'checks.json'), (answer) => answer.rows.passed),
    });
  },
};
