// A large Parquet or Delta export is read from its own files, with no staged copy. Here every export counts as large.
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { withEngine } from '../../src/sql/engine';
import { raw, sql } from '../../src/sql/sql';
import { creation, field, handmadeTable } from '../support/delta';
import { jobWith } from '../support/direct-run';
import { writeFiles } from '../support/folder';

jest.mock('../../src/runs/history/in-place/limits', () => ({ LEAST_BYTES_IN_PLACE: 0 }));

const inEngine = (work) => withEngine({ threads: 1 }, work);
const numbered = (count, note = `'old'`) => `SELECT range AS id, ${note} AS note FROM range(${count})`;

function parquetJob(settings = {}) {
  const job = jobWith({ source: 'in.parquet', ...settings });
  const write = (query) =>
    inEngine((engine) => engine.run(sql`COPY (${raw(query)}) TO ${join(job.folder, 'in.parquet')}`));
  return { ...job, write };
}

/** Runs the job, and adds to its result how many rows its folder held after the load. */
async function runCountingCopies(job, request = {}) {
  let copied;
  async function around(name, call, input) {
    if (name === 'check' && copied === undefined) {
      const folder = join(job.table, '_runs', input.run.runId);
      const files = readdirSync(folder, { recursive: true }).filter((file) => /source.*\.parquet$/.test(file));
      copied = await inEngine((engine) =>
        engine.count(sql`read_parquet([${files.map((file) => join(folder, file))}])`),
      );
    }
    return call();
  }
  const result = await job.run(undefined, { around, ...request });
  return { ...result, copied };
}

test('renamed, reordered and narrower columns give the same rows as a staged copy does', async () => {
  const source = { path: 'in.parquet', rename: { Text: 'note' } };
  const nights = [
    `SELECT range AS id, 'old' AS "Text", TIMESTAMP '2024-03-31 02:30' AS seen, [1.5] AS sizes FROM range(5)`,
    `SELECT [1.5] AS sizes, TIMESTAMP '2024-03-31 02:30' AS seen, "Text", id::INTEGER AS "ID"
      FROM (VALUES (0, 'old'), (1, 'new'), (2, 'old'), (2, 'old'), (3, 'a'), (3, 'b'), (9, NULL)) AS t(id, "Text")`,
  ];
  const inPlace = parquetJob({ source });
  const staged = parquetJob({ source: { ...source, where: 'true' } });
  const results = [];
  for (const job of [inPlace, staged]) {
    for (const night of nights) {
      await job.write(night);
      results.push(await runCountingCopies(job));
    }
  }
  expect(results.map(({ copied }) => copied)).toEqual([0, 0, 5, 7]);
  expect(results[1].rows).toEqual({ loaded: 7, accepted: 4, quarantined: 2, duplicates: 1 });
  expect(results[1].changes).toMatchObject({ inserted: 1, updated: 1, deleted: 1, withheld: 1 });
  expect(await inPlace.snapshot()).toEqual(await staged.snapshot());
});

test('a Delta table is read at the pinned version, although another is committed during the run', async () => {
  await inEngine(async (engine) => {
    const delta = handmadeTable(engine);
    delta.commit(
      ...creation([field('id', 'long'), field('note', 'string')]),
      await delta.file('a.parquet', numbered(3)),
    );
    const job = jobWith({ source: delta.table });
    expect(await runCountingCopies(job, { dryRun: true })).toMatchObject({ copied: 0, rows: { loaded: 3 } });
    const added = await delta.file('b.parquet', `SELECT 7::BIGINT AS id, 'late' AS note`);
    const around = (name, call) => {
      if (name === 'check') delta.commit(added);
      return call();
    };
    await job.run(undefined, { around });
    expect((await job.snapshot()).map(({ id }) => id)).toEqual([0, 1, 2]);
  });
});

test.each(['check', 'computeChanges', 'judgeGuards'])(
  'a file that is replaced before %s is not committed',
  async (step) => {
    const job = parquetJob();
    await job.write(numbered(3));
    async function around(name, call) {
      if (name === step) await job.write(numbered(4, `'other'`));
      return call();
    }
    await expect(job.run(undefined, { around })).rejects.toThrow('in.parquet changed while it was being read');
    expect(readdirSync(job.table)).not.toContain('_delta_log');
  },
);

test('a held run has its own copy, and is committed after the export is gone', async () => {
  const job = parquetJob();
  await job.write(numbered(30));
  await job.run();
  await job.write(numbered(2, `'new'`));
  async function hold() {
    rmSync(join(job.folder, 'in.parquet'));
    return { kind: 'approved', decision: { approved: true, by: 'Ada', at: new Date().toISOString() } };
  }
  const result = await runCountingCopies(job, { hold });
  expect(result).toMatchObject({ copied: 0, status: 'committed', changes: { updated: 2, deleted: 28 } });
});

test.each([
  ['a partial export, which a replay may need', { extract: 'partial' }, numbered(3), 0],
  ['an export that is split into buckets', { partitions: 2 }, numbered(3), 0],
  [
    'an export with a date that a table cannot hold',
    {},
    numbered(3, `if(range = 1, 'infinity', '2024-01-01')::DATE`),
    1,
  ],
])('%s is staged', async (_, settings, query, quarantined) => {
  const job = parquetJob(settings);
  await job.write(query);
  expect(await runCountingCopies(job)).toMatchObject({ copied: 3, rows: { loaded: 3, quarantined } });
});

test('a run that loses the race for its version reads the export again', async () => {
  const job = parquetJob();
  await job.write(numbered(3));
  writeFiles(job.folder, { 'other.csv': 'id,note\n0,old\n1,other\n' });
  let other;
  async function around(name, call) {
    if (name === 'commit')
      other ??= await job.run(undefined, { source: join(job.folder, 'other.csv'), asOf: '2024-01-01T00:00:00.000Z' });
    return call();
  }
  const result = await job.run(undefined, { around });
  expect(result).toMatchObject({ version: 1, changes: { inserted: 1, updated: 1, unchanged: 1 } });
});

test.each([
  ['read in place', {}],
  ['staged', { where: 'true' }],
  ['derived', { derive: { size: 'size * -1' } }],
])("one row's -0.0 does not give its sign to the zeros of the others, when they are %s", async (_, options) => {
  const job = parquetJob({ source: { path: 'in.parquet', ...options } });
  const zero = `CASE WHEN range % 100 = 0 THEN '-0' ELSE '0' END`;
  for (const count of [300, 600]) {
    await job.write(`SELECT range AS id, ${zero}::DOUBLE AS size, [${zero}::FLOAT] AS sizes FROM range(${count})`);
    expect(await job.run()).toMatchObject({ changes: { inserted: 300, updated: 0 } });
  }
  const zeros = await inEngine((engine) =>
    engine.all(sql`SELECT DISTINCT size::VARCHAR AS size, sizes::VARCHAR AS sizes FROM read_parquet(
      [${join(job.table, '_is_current=true/**/*.parquet')}, ${join(job.table, '_runs/*/changes/*.parquet')}],
      union_by_name = true, hive_partitioning = false)`),
  );
  expect(zeros).toEqual([{ size: '0.0', sizes: '[0.0]' }]);
});

test('a -0.0 that the table already holds does not give its sign to new zeros', async () => {
  const job = parquetJob();
  await job.write(`SELECT range AS id, 0::DOUBLE AS size FROM range(300)`);
  await job.run();
  const folder = join(job.table, '_is_current=true/first-load');
  const file = join(folder, readdirSync(folder)[0]);
  await inEngine(async (engine) => {
    const rows = await engine.materialize(sql`FROM read_parquet(${file}, hive_partitioning = false)`);
    await engine.run(sql`COPY (SELECT * REPLACE ('-0'::DOUBLE AS size) FROM ${rows}) TO ${file}`);
  });
  await job.write(`SELECT range AS id, 0::DOUBLE AS size FROM range(20, 600)`);
  expect(await job.run()).toMatchObject({ changes: { inserted: 300, updated: 0, deleted: 20 } });
  const written = [join(job.table, '_is_current=true/*.parquet'), join(job.table, '_runs/*/changes/*.parquet')];
  const zeros = await inEngine((engine) =>
    engine.all(sql`SELECT DISTINCT size::VARCHAR AS size
      FROM read_parquet([${written}], union_by_name = true, hive_partitioning = false)`),
  );
  expect(zeros).toEqual([{ size: '0.0' }]);
});

test('a struct in the key keeps its -0.0, by which its row was assigned to a bucket', async () => {
  const job = parquetJob({ key: ['place'], partitions: 8 });
  await job.write(`SELECT {lat: range::DOUBLE + 1, lon: '-0'::DOUBLE} AS place FROM range(50)`);
  await job.run();
  const longitudes = await inEngine((engine) =>
    engine.all(sql`SELECT DISTINCT place.lon::VARCHAR AS lon
      FROM read_parquet(${join(job.table, '_is_current=true/**/*.parquet')})`),
  );
  expect(longitudes).toEqual([{ lon: '-0.0' }]);
});
