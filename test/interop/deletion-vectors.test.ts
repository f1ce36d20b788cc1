import { rmSync } from 'node:fs';
import { commitLocation } from '../../src/delta/log';
import { storageFor } from '../../src/storage/storage-for';
import { jobWith } from '../support/direct-run';
import { erase, tracesOf } from '../support/erasure';
import { startMinio } from '../support/minio';
import { python } from '../support/python';
import { deltaVersions, twentyRows } from '../support/vectors';

const READERS = `
import sys, json, polars as pl, pyarrow as pa
from deltalake import DeltaTable, QueryBuilder
path = sys.argv[1]
def rows(table, *more):
  return sorted([row[name] for name in ('id', 'file_row_number', '_from_version', *more)] for row in pa.table(table).to_pylist())
def attempt(read):
  try: return rows(read())
  except Exception as error: return str(error)
def readers(version):
  table = DeltaTable(path, version=version)
  return {'sql': attempt(lambda: QueryBuilder().register('t', table).execute('select * from t').read_all()),
          'polars': attempt(lambda: pl.scan_delta(path, version=version).collect().to_arrow()),
          'pyarrow': attempt(table.to_pyarrow_table)}
def feed(version):
  return rows(DeltaTable(path).load_cdf(starting_version=version, ending_version=version).read_all(), '_change_type')
`;

const shown = (rows) => rows.map((row) => [row[0], row[1], Number(row[5])]).sort();

test('deltalake reads each version, its change feed and a checkpoint, also after an erasure', async () => {
  const job = jobWith({ 'deletion-vectors': true });
  await job.run(twentyRows());
  await job.run(twentyRows({ k12: 'Byron' }));
  await job.run(twentyRows({ k12: 'Byron', k11: 'a', k20: null }));
  await erase(job, { key: 'k12' });
  for (let night = 4; night <= 10; night++) await job.run(twentyRows({ k11: 'a', k20: null, k25: `night ${night}` }));
  const ours = (await deltaVersions(job.table)).map(({ rows }) => shown(rows));
  const refusal = expect.stringContaining('deletionVectors');

  const found = await python(`${READERS}print(json.dumps([[readers(v) for v in (0, 1, 2, 4)], feed(2)]))`, job.table);
  expect(found[0]).toEqual([0, 1, 2, 4].map((at) => ({ sql: ours[at], polars: refusal, pyarrow: refusal })));
  expect(found[1]).toEqual([
    ['k11', 'a', 2, 'insert'],
    ['k11', 'value of 11', 0, 'update_postimage'],
    ['k11', 'value of 11', 0, 'update_preimage'],
    ['k20', 'value of 20', 0, 'update_postimage'],
    ['k20', 'value of 20', 0, 'update_preimage'],
  ]);

  for (let version = 0; version < 10; version++) rmSync(commitLocation(job.table, version));
  const vacuumed = await python(
    `${READERS}DeltaTable(path).vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False, full=True)
print(json.dumps(readers(10)))`,
    job.table,
  );
  expect(vacuumed).toEqual({ sql: ours[10], polars: refusal, pyarrow: refusal });

  job.edit({ 'deletion-vectors': false });
  const { version } = await job.run();
  expect(await python(`${READERS}print(json.dumps(readers(${version})))`, job.table)).toEqual({
    sql: ours[10],
    polars: ours[10],
    pyarrow: ours[10],
  });
});

test('a compaction by deltalake never lets a run go on with rows that were marked', async () => {
  const job = jobWith({ 'deletion-vectors': true });
  await job.run(twentyRows());
  await job.run(twentyRows({ k12: 'a' }));
  const rows = await python(`${READERS}DeltaTable(path).optimize.compact()\nprint(len(readers(2)['sql']))`, job.table);
  // Release 1.5 repeats rows, and 1.7 does not.
  const outcome = await job.run().catch((error) => error.message);
  expect([rows, outcome]).toEqual(
    rows === 21
      ? [21, expect.objectContaining({ changes: expect.objectContaining({ unchanged: 20, deleted: 0, updated: 0 }) })]
      : [rows, expect.stringContaining('in version 2 (OPTIMIZE)')],
  );
});

test('on S3, a small extract marks rows, and an erasure and a vacuum follow the vectors', async () => {
  const server = await startMinio();
  Object.assign(process.env, server.env);
  try {
    const job = jobWith({ 'deletion-vectors': true, extract: 'partial', store: server.url });
    const table = `${server.url}/t`;
    await job.run(twentyRows());
    for (const id of ['k12', 'k20']) await job.run(`id,file_row_number\n${id},Byron\n`);
    const others = (await job.timeline()).filter(({ id }) => id !== 'k12');
    await erase(job, { key: 'k12' });
    expect(await tracesOf(table, ['k12', 'value of 12'])).toEqual([]);
    expect(await job.timeline()).toEqual(others);

    job.edit({ vacuum: { retain: '0s', every: '1d' } });
    expect(await job.run('id,file_row_number\nk13,a\n')).toMatchObject({ changes: { updated: 1 }, warnings: [] });
    expect(await storageFor(table).list(`${table}/_vectors`)).toHaveLength(1);
    expect(await job.snapshot()).toHaveLength(19);
  } finally {
    await server.stop();
  }
});
