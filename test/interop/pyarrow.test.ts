import { join } from 'node:path';
import { openDataset } from '../../src/datasets/open';
import { compare } from '../../src/library/compare';
import { withEngine } from '../../src/sql/engine';
import { sql } from '../../src/sql/sql';
import { folderWith } from '../support/folder';
import { python } from '../support/python';

async function compareTimes(unit, zone) {
  const folder = folderWith();
  await python(
    `
import sys, pyarrow as pa, pyarrow.parquet as pq
folder, unit, zone = sys.argv[1:]
for name, ticks in [('a', 1000001), ('b', 1000002)]:
    pq.write_table(pa.table({'id': [1], 'seen': pa.array([ticks], pa.timestamp(unit, zone or None))}), f'{folder}/{name}.parquet')`,
    folder,
    unit,
    zone,
  );
  return compare(join(folder, 'a.parquet'), join(folder, 'b.parquet'), { key: ['id'] });
}

test.each([
  ['ns', ''],
  ['us', 'UTC'],
  ['ns', 'UTC'],
])('tells Parquet times apart that differ by one %s, in the zone "%s"', async (unit, zone) => {
  expect(await compareTimes(unit, zone)).toMatchObject({ matches: false, warnings: [] });
});

describe.each(['INT96', 'zoned'])('%s nanoseconds', (kind) => {
  /** Each column has the one time at another depth. */
  async function readTimes(...nanos) {
    const path = join(folderWith(), 'a.parquet');
    await python(
      `
import sys, pyarrow as pa, pyarrow.parquet as pq
path, kind, *nanos = sys.argv[1:]
time = pa.timestamp('ns', 'UTC')
rows = [int(each) for each in nanos] + [None]
table = pa.table({
  'id': range(len(rows)),
  **{f'filler{n}': ['x'] * len(rows) for n in range(15)},
  'plain': pa.array(rows, time),
  'whole': pa.array([1000] * len(rows), time),
  'deep': pa.array([{'n': 1, 'at': [[each]]} for each in rows], pa.struct({'n': pa.int8(), 'at': pa.list_(pa.list_(time))})),
  'byName': pa.array([[('k', each)] for each in rows], pa.map_(pa.string(), time))})
pq.write_table(table, path, use_deprecated_int96_timestamps=kind == 'INT96')`,
      path,
      kind,
      ...nanos,
    );
    return withEngine({}, async (engine) => {
      const { rows, warnings } = await openDataset(engine, path);
      const found = await engine.all(sql`SELECT [plain::VARCHAR, deep.at[1][1]::VARCHAR, byName['k']::VARCHAR] AS times,
        epoch_us(whole) AS whole, typeof(whole) AS usual, typeof(plain) AS type FROM ${rows} ORDER BY id`);
      expect(warnings).toEqual([]);
      return found;
    });
  }
  const usual = kind === 'INT96' ? 'TIMESTAMP' : 'TIMESTAMP WITH TIME ZONE';

  test('are kept at any depth, also before 1970', async () => {
    expect(await readTimes('1741946400000000100', '-1')).toEqual(
      ['2025-03-14 10:00:00.0000001', '1969-12-31 23:59:59.999999999', null].map((time) => ({
        times: [time, time, time],
        whole: '1',
        usual,
        type: 'TIMESTAMP_NS',
      })),
    );
  });

  test('that are whole microseconds keep the usual type', async () => {
    expect(await readTimes('1000')).toMatchObject([{ type: usual }, { type: usual }]);
  });
});
