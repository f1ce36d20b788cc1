import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { draftJob } from '../../src/profile/draft-job';
import { withEngine } from '../../src/sql/engine';
import { reconcile } from '../support/cli';
import { jobWith } from '../support/direct-run';
import { folderWith } from '../support/folder';

const csv = (header, count, line) => [header, ...Array.from({ length: count }, (_, n) => line(n))].join('\n');
const draftOf = (content) =>
  withEngine({}, (engine) => draftJob(engine, { path: join(folderWith({ 'in.csv': content }), 'in.csv') }));

test.each([
  [
    'an identifier behind other unique columns',
    csv('name,amount,CustomerID', 9, (n) => `n${n},${n},${n}`),
    ['CustomerID'],
  ],
  ['an order and its line', csv('order_id,line,text', 9, (n) => `${n >> 1},${n % 2},t${n}`), ['order_id', 'line']],
  [
    'a country and a year',
    csv('country,year,people', 9, (n) => `c${n >> 1},${2000 + (n % 2)},${n}`),
    ['country', 'year'],
  ],
  ['three columns', csv('a,b,c,v', 8, (n) => `x${n >> 2},y${(n >> 1) % 2},z${n % 2},${n}.5`), ['a', 'b', 'c']],
  ['a repeat far beyond the sample', csv('id,day', 9001, (n) => `${n % 9000},${n < 9000 ? 1 : 2}`), ['id', 'day']],
  ['a first column before a zip code', csv('Account,Name,Zip Code', 9, (n) => `a${n},n${n},1000${n}`), ['Account']],
  ['a first column before a date', csv('email,country_code,since', 9, (n) => `${n}@x,DE,2025-01-1${n}`), ['email']],
  [
    'a part that is often empty',
    csv('country,state,year,pop', 12, (n) => `c${n >> 2},${n % 4 < 2 ? '' : 's'},${2000 + (n % 2)},${n}`),
    ['country', 'state', 'year'],
  ],
  ['identical repeats', 'id,v\n1,a\n1,a\n2,a\n', ['id']],
  ['an identifier with one bad row', csv('id,name', 200, (n) => `${n || 1},n${n}`), ['id']],
])('the key is found for %s', async (_, content, key) => expect((await draftOf(content)).key).toEqual(key));

test.each([
  [
    'in-2025-03-01.csv',
    'id,created_at,UpdatedAt\n1,2025-01-01,2025-01-02\n',
    { 'as-of-from': 'name', 'valid-from': 'UpdatedAt' },
  ],
  ['in.csv', 'id,updated_at,effective_to\n1,,2025-01-02\n2,2025-01-02,2025-01-02\n', {}],
])('what %s says of time is proposed', async (name, content, proposals) => {
  const path = join(folderWith({ [name]: content }), name);
  expect((await withEngine({}, (engine) => draftJob(engine, { path }))).proposals).toEqual(proposals);
});

test('a code that happens to be digits is pinned as text', async () => {
  expect((await draftOf('id,Postal Code\n1,10115\n')).types).toEqual({ id: 'bigint', 'Postal Code': 'string' });
});

test.each([
  ['id;d;n\n1;14/03/2025;3,5\n', { 'date-format': 'day-first', 'decimal-separator': ',' }],
  ['id,d,n\n1,03/14/2025,"1,200.5"\n', { 'date-format': 'month-first', 'decimal-separator': '.' }],
  ['id,d,e,n\n1,03/14/2025,14/03/2025,3.5\n', {}],
])('the notation of %j is written down, unless its columns disagree', async (content, notation) => {
  expect((await draftOf(content)).notation).toEqual(notation);
});

test('a column that the table could not hold is pinned as text', async () => {
  const path = join(
    folderWith({ 'in.csv': 'id,a,b\n1,2025-01-01 00:00:00.123456789,2025-01-01 00:00:00\n' }),
    'in.csv',
  );
  const draft = await withEngine({}, (engine) =>
    draftJob(engine, { path, types: { a: 'timestamp_ns', b: 'timestamp_ns' } }),
  );
  expect(draft.types).toEqual({ id: 'bigint', a: 'string', b: 'timestamp_ns' });
});

test('an export without a key or without rows is refused', async () => {
  await expect(draftOf('v,w\n1.5,a\n2.5,a\n')).rejects.toThrow('Say with --key');
  await expect(draftOf('id,v\n')).rejects.toThrow('no rows');
});

test('the job file runs as it is, whatever its export holds, and replaces no file', async () => {
  const header = 'id;"a: #b";zip;price;when;answer;E-Mail;empty';
  const line = (n) => `${n};"x\n${n % 2}";0${n};1.234,5${n % 10};01/02/2025;${n % 2 ? 'no' : '12e3'};u${n}@x;`;
  const job = jobWith({}, { 'in_2025-03-14.csv': csv(header, 12, line) });
  const init = await reconcile(job.folder, ['init', 'in_2025-03-14.csv']);
  expect(init.stderr).toContain('day-first or month-first');
  const settings = parse(readFileSync(join(job.folder, 'in.yaml'), 'utf8'));
  expect(settings).toMatchObject({ name: 'in', key: ['id'], sensitive: ['E-Mail'] });
  expect(settings.source.types).toMatchObject({ zip: 'string', price: 'decimal(18,2)' });
  expect(Object.keys(settings.source.types)).not.toContain('when');

  job.edit({ ...settings, name: 't' });
  const { rows, checks } = await job.run();
  expect(rows).toMatchObject({ accepted: 12 });
  expect(checks.map(({ passed }) => passed)).toEqual(Array(6).fill(true));
  expect(await reconcile(job.folder, ['init', 'in_2025-03-14.csv'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('--force'),
  });
});
