import { readdirSync } from 'node:fs';
import { localStorage } from '../../src/storage/local';
import { withoutSecrets } from '../../src/storage/location';
import { folderWith } from '../support/folder';

test('of twenty writers exactly one creates the file, whole', async () => {
  const folder = folderWith();
  const writers = Array.from({ length: 20 }, (_, n) => localStorage.createIfAbsent(`${folder}/0.json`, `writer ${n}`));
  const won = await Promise.all(writers);
  expect(won.filter(Boolean)).toHaveLength(1);
  expect(String(await localStorage.read(`${folder}/0.json`))).toBe(`writer ${won.indexOf(true)}`);
  expect(readdirSync(folder)).toEqual(['0.json']);
});

test.each([
  ['postgres://ada:p@ss/w@db:5432/shop?password=x', 'postgres://ada@db:5432/shop'],
  ['az://box/table?sv=1&sig=abc', 'az://box/table'],
  ['abfss://box@account.dfs.core.windows.net/t', 'abfss://box@account.dfs.core.windows.net/t'],
  ['s3://bucket/night-?.csv', 's3://bucket/night-?.csv'],
])('%s is shown as %s', (location, shown) => expect(withoutSecrets(location)).toBe(shown));
