import { join } from 'node:path';
import { compare } from '../../src/library/compare';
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
])('tells Parquet times apart that differ by one %s, in the zone "%s"', async (unit, zone) => {
  expect(await compareTimes(unit, zone)).toMatchObject({ matches: false, warnings: [] });
});

test('warns that nanoseconds with a zone are cut', async () => {
  const { warnings } = await compareTimes('ns', 'UTC');
  expect(warnings).toContainEqual(expect.stringMatching(/a\.parquet has "seen" in nanoseconds and with a zone/));
});
