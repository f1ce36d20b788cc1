import { join } from 'node:path';
import { timeInName } from '../../src/exports/dated-names';
import { findDatedExports } from '../../worker/client/dated-exports';
import { folderWith } from '../support/folder';

const folderOf = (...names) => folderWith(Object.fromEntries(names.map((name) => [name, 'id\n1\n'])));
const idsIn = async (paths, warn = jest.fn()) => (await findDatedExports(paths, warn)).map(({ exportId }) => exportId);

test.each([
  ['2025-03-14.csv', '2025-03-14T00:00:00.000Z'],
  ['customers_20250314.parquet', '2025-03-14T00:00:00.000Z'],
  ['v2_2025_03_14_v2.csv', '2025-03-14T00:00:00.000Z'],
  ['dt=2025-03-14', '2025-03-14T00:00:00.000Z'],
  ['x-20250314-0230.csv', '2025-03-14T02:30:00.000Z'],
  ['20250314023015.csv', '2025-03-14T02:30:15.000Z'],
  ['2025-03-14T02-30-15Z.csv', '2025-03-14T02:30:15.000Z'],
  ['2025-03-14T02:30+01:00.csv', '2025-03-14T01:30:00.000Z'],
  ['2025-03-14T0130-0400.csv', '2025-03-14T05:30:00.000Z'],
  ['2025-03-14 01:30:00-04:00.csv', '2025-03-14T05:30:00.000Z'],
  ['20250314-0130-0400.csv', '2025-03-14T01:30:00.000Z'],
  ['c 2025-03-14 07.00.00 PM.csv', '2025-03-14T19:00:00.000Z'],
  ['c 2025-03-14 12.30 am.csv', '2025-03-14T00:30:00.000Z'],
  ['2025-03-14_0130_pmo.csv', '2025-03-14T01:30:00.000Z'],
  ['14-03-2025.csv', undefined],
  ['order-9920250314.csv', undefined],
])('the time in %s is %s', (name, time) => {
  expect(timeInName(name)).toBe(time);
});

test('exports are ordered by date, whatever their names and the order given', async () => {
  const folder = folderOf('b-2025-01-02.csv', 'a-2025-01-10.csv', 'c-2024-12-31.csv', 'README.md', '_SUCCESS');
  const warn = jest.fn();
  const ordered = ['c-2024-12-31.csv', 'b-2025-01-02.csv', 'a-2025-01-10.csv'];
  expect(await idsIn([join(folder, 'a-2025-01-10.csv'), folder], warn)).toEqual(ordered);
  expect(warn.mock.calls).toEqual([[expect.stringContaining('README.md')]]);
  expect(await idsIn([join(folder, '*-2025-*.csv')])).toEqual(ordered.slice(1));
});

test('a dated folder is one export', async () => {
  const folder = folderOf('dt=2025-01-02/a.csv', 'dt=2025-01-02/b.csv', 'dt=2025-01-01/a.csv');
  expect(await idsIn([folder])).toEqual(['dt=2025-01-01', 'dt=2025-01-02']);
  expect(await idsIn([join(folder, 'dt=*')])).toEqual(['dt=2025-01-01', 'dt=2025-01-02']);
  expect(await idsIn([join(folder, 'dt=2025-01-02')])).toEqual(['dt=2025-01-02']);
  expect(await idsIn([join(folder, '*/a.csv')])).toEqual(['dt=2025-01-01/a.csv', 'dt=2025-01-02/a.csv']);
});

test.each([
  [['2025-01-01.csv', 'latest.csv'], /latest.csv has no date/],
  [['a-2025-01-01.csv', 'b-2025-01-01.csv'], /same date/],
  [['2025-02-30.csv'], /2025-02-30.* is not a time/],
  [['2025-01-01_2025-01-31.csv'], /more than one date/],
  [['export.csv'], /Nothing in .* has a date/],
  [[], /There is no export/],
])('a folder of %j is refused', async (names, message) => {
  await expect(idsIn([folderOf(...names)])).rejects.toThrow(message);
});

test("a day's folder whose files have times of that day could be one export or several", async () => {
  const folder = folderOf('2025-01-01/a-20250101T0100.csv', '2025-01-01/b-20250101T0200.csv');
  await expect(idsIn([join(folder, '2025-01-01')])).rejects.toThrow('exports or the parts of one');
  expect(await idsIn([join(folder, '2025-01-01/*')])).toHaveLength(2);
  expect(await idsIn([folder])).toEqual(['2025-01-01']);
});
