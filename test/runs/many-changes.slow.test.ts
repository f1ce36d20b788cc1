// A version that changes more rows than should be held in memory.
import { join } from 'node:path';
import { sql as query } from '../../src';
import { writeRows } from '../../src/datasets/write-rows';
import { feedView } from '../../src/history/feed';
import { openSubject } from '../../src/history/subject';
import { withEngine } from '../../src/sql/engine';
import { raw, sql } from '../../src/sql/sql';
import { jobWith } from '../support/direct-run';

const ROWS = 130_000;
const KINDS = ['n + #', "'text ' || (n + #)", '(n + #)::DECIMAL(20,3)', "DATE '2000-01-01' + (n % 900 + #)::INTEGER"];
const VALUES = Array.from({ length: 40 }, (_, at) => KINDS[at % KINDS.length].replace('#', at));

let job;
beforeAll(async () => {
  job = jobWith({ source: 'in.parquet' });
  for (const night of [0, 1]) {
    const columns = raw(VALUES.map((value, at) => `${value} AS c${at}`).join());
    const rows = sql`SELECT range AS id, range + ${night} AS n, ${columns} FROM range(${night}, ${ROWS})`;
    await withEngine({}, (engine) => engine.run(sql`COPY (${rows}) TO ${join(job.folder, 'in.parquet')}`));
    expect((await job.run()).status).toBe('committed');
  }
});

test('a night in which every row changes closes each with its old values', async () => {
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

test('its feed is written in order, with too little memory to join and sort at once', () =>
  withEngine({ memory: '390MB' }, async (engine) => {
    const { table, orderBy } = await feedView(engine, await openSubject(engine, job.file), {});
    const out = join(job.folder, 'feed.csv');
    await writeRows(engine, table, { format: 'csv', out, orderBy });
    const written = await engine.one(sql`SELECT count(*)::INTEGER AS n_rows, bool_and(id = line % ${ROWS}) AS is_sorted
      FROM (SELECT id, row_number() OVER () - 1 AS line FROM read_csv(${out}, quote = '"', escape = '"', parallel = false))`);
    expect(written).toEqual({ n_rows: 2 * ROWS, is_sorted: true });
  }));
