// A version that closes very many rows keeps them in a scratch file, and not in memory.
import { join } from 'node:path';
import { sql as query } from '../../src';
import { withEngine } from '../../src/sql/engine';
import { raw, sql } from '../../src/sql/sql';
import { jobWith } from '../support/direct-run';

const ROWS = 130_000;
const KINDS = ['n + #', "'text ' || (n + #)", '(n + #)::DECIMAL(20,3)', "DATE '2000-01-01' + (n % 900 + #)::INTEGER"];
const VALUES = Array.from({ length: 40 }, (_, at) => KINDS[at % KINDS.length].replace('#', at));

test('a night in which every row changes closes each with its old values', async () => {
  const job = jobWith({ source: 'in.parquet' });
  for (const night of [0, 1]) {
    const columns = raw(VALUES.map((value, at) => `${value} AS c${at}`).join());
    const rows = sql`SELECT range AS id, range + ${night} AS n, ${columns} FROM range(${night}, ${ROWS})`;
    await withEngine({}, (engine) => engine.run(sql`COPY (${rows}) TO ${join(job.folder, 'in.parquet')}`));
    expect((await job.run()).status).toBe('committed');
  }
  const isWhole = VALUES.map((value, at) => `c${at} = ${value}`).join(' AND ');
  const counts = await query(
    job.file,
    `SELECT _is_current, _is_deleted, (n - id)::INTEGER AS night, count(*)::INTEGER AS n_rows FROM t_history
      WHERE ${isWhole} GROUP BY ALL ORDER BY ALL`,
  );
  expect(counts.toArray().map((row) => Object.values(row.toJSON()))).toEqual([
    [false, false, 0, ROWS - 1],
    [false, true, 0, 1],
    [true, false, 1, ROWS - 1],
  ]);
});
