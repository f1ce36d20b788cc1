import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { strFromU8, unzipSync } from 'fflate';
import { toArrow } from '../../src/datasets/arrow';
import { jsonRows } from '../../src/datasets/json-rows';
import { openDataset } from '../../src/datasets/open';
import { unescapeFormula } from '../../src/datasets/output/formulas';
import { TEXT } from '../../src/model/data-type';
import { writeRows } from '../../src/datasets/write-rows';
import { id, raw, sql } from '../../src/sql/sql';
import { folderWith } from '../support/folder';
import { contentOf, engine } from './reading';

async function tableOf(query) {
  const rows = raw(`(${query})`);
  return { columns: await engine.describe(rows), rows };
}

async function written(table, name, options = {}) {
  const out = join(folderWith(), 'new', name);
  await writeRows(engine, table, { format: name.split('.')[1], out, orderBy: id(table.columns[0].name), ...options });
  return out;
}

const EVERY_TYPE = `SELECT 1 AS id, 9007199254740992 AS big, -1.50 AS price, 0.1::FLOAT AS small, 'nan'::DOUBLE AS odd,
    -123456789012345678901234567890::HUGEINT AS huge, E'é "q", \\n' AS text, DATE '1969-03-14' AS day,
    TIMESTAMPTZ '2025-03-14 12:00:00.000001+02' AS seen, TIMESTAMP_NS '2025-03-14 10:00:00.123456789' AS fine,
    TIME '10:00:01' AS clock, 'ab'::BLOB AS bytes, true AS ok, [{"a.b": 2.50, n: [9007199254740993, NULL]}, NULL] AS nested,
    MAP {1: DATE '2025-01-01'} AS pairs
  UNION ALL BY NAME SELECT 2 AS id`;

const SPELLED = {
  id: 1,
  big: '9007199254740992',
  price: '-1.50',
  small: 0.1,
  odd: 'NaN',
  huge: '-123456789012345678901234567890',
  text: 'é "q", \n',
  day: '1969-03-14',
  seen: '2025-03-14T10:00:00.000001Z',
  fine: '2025-03-14T10:00:00.123456789Z',
  clock: '10:00:01',
  bytes: 'YWI=',
  ok: true,
  nested: [{ 'a.b': '2.50', n: ['9007199254740993', null] }, null],
  pairs: { 1: '2025-01-01' },
};
const ROWS = [Object.values(SPELLED), [2, ...Object.keys(SPELLED).slice(1).fill(null)]];

test('JSON Lines spell every value exactly, also inside nested ones', async () => {
  const lines = readFileSync(await written(await tableOf(EVERY_TYPE), 'a.jsonl'), 'utf8').split('\n');
  expect([JSON.parse(lines[0]), Object.values(JSON.parse(lines[1])), lines[2]]).toEqual([SPELLED, ROWS[1], '']);
});

test.each(['a.parquet', 'a.arrow'])('%s reads back the same', async (name) => {
  expect((await contentOf(await openDataset(engine, await written(await tableOf(EVERY_TYPE), name)))).rows).toEqual(
    ROWS,
  );
});

test.each(['a.csv', 'a.tsv.gz', 'a.csv.zst', 'a.xlsx'])('%s reads back the same, given its types', async (name) => {
  const table = await tableOf(EVERY_TYPE);
  const spec = { path: await written(table, name), types: (await contentOf(table)).types };
  expect((await contentOf(await openDataset(engine, spec))).rows).toEqual(ROWS);
});

test.each(['csv', 'parquet', 'arrow', 'xlsx'])('%s without rows keeps its columns', async (format) => {
  const table = await openDataset(
    engine,
    await written(await tableOf('SELECT 1 AS a, 2 AS b WHERE false'), `a.${format}`),
  );
  expect([table.columns.map(({ name }) => name), await engine.count(table.rows)]).toEqual([['a', 'b'], 0]);
});

test('many rows come in the order of their values, not of their text', async () => {
  const table = {
    columns: (await tableOf('SELECT 1::BIGINT AS n')).columns,
    rows: await engine.materialize(sql`SELECT i * 7 % 300000 AS n FROM range(300000) t(i)`),
  };
  const sorted = Array.from({ length: 300_000 }, (_, at) => at).join('\n');
  expect(readFileSync(await written(table, 'a.csv'), 'utf8') === `n\n${sorted}\n`).toBe(true);
  expect((await toArrow(engine, table, id('n'))).getChild('n').toArray().join('\n') === sorted).toBe(true);
  const sheet = strFromU8(unzipSync(readFileSync(await written(table, 'a.xlsx')))['xl/worksheets/sheet1.xml']);
  const cells = [...sheet.matchAll(/<c r="A(\d+)" s="0"><v>(\d+)</g)];
  expect(cells.map(([, row]) => row - 2).join('\n') === sorted).toBe(true);
  expect(cells.map(([, , value]) => value).join('\n') === sorted).toBe(true);
});

test('bytes whose base64 begins like a formula are escaped too', async () => {
  const table = await tableOf(`SELECT from_base64('+A1+') AS b`);
  expect(readFileSync(await written(table, 'a.csv', { escapeFormulas: true }), 'utf8')).toBe("b\n'+A1+\n");
});

test('formulas are escaped in CSV on request, and are always text in a workbook', async () => {
  const table = await tableOf(`SELECT -1 AS "=n", '=1+1' AS a, '@x' AS b, 'a=b' AS c, 'x' || chr(1) AS d`);
  expect(readFileSync(await written(table, 'a.csv'), 'utf8')).toBe('=n,a,b,c,d\n-1,=1+1,@x,a=b,x\x01\n');
  expect(readFileSync(await written(table, 'a.csv', { escapeFormulas: true }), 'utf8')).toBe(
    "'=n,a,b,c,d\n-1,'=1+1,'@x,a=b,x\x01\n",
  );
  const path = await written(table, 'a.xlsx');
  expect(strFromU8(unzipSync(readFileSync(path))['xl/worksheets/sheet1.xml'])).not.toMatch(/<f[ >]/);
  expect((await contentOf(await openDataset(engine, path))).rows).toEqual([[-1, '=1+1', '@x', 'a=b', 'x\x01']]);
});

test('an escaped formula can be told from text that had an apostrophe, and both are restored', async () => {
  const table = await tableOf(`SELECT unnest(['''=1', '''x', '=1', '＝1']) AS a`);
  const escaped = await openDataset(engine, await written(table, 'a.csv', { escapeFormulas: true }));
  expect(await engine.all(sql`SELECT a, ${unescapeFormula(id('a'))} AS restored FROM ${escaped.rows}`)).toEqual([
    { a: "''=1", restored: "'=1" },
    { a: "'x", restored: "'x" },
    { a: "'=1", restored: '=1' },
    { a: "'＝1", restored: '＝1' },
  ]);
});

test('any text survives a workbook, as a value and as a name', async () => {
  const texts = [
    'constructor',
    'toString',
    '__proto__',
    ' <a>&amp; ',
    '_x0041_x0042_',
    'a\r\n\t😀e\u0301\uffff',
    '007',
  ];
  const table = await tableOf('SELECT 1 AS n, 1 AS "constructor"');
  const rows = await engine.materialize(
    sql`SELECT unnest([${texts.map((_, at) => at)}]) AS n, unnest([${texts}]) AS "constructor"`,
  );
  const columns = [table.columns[0], { name: 'constructor', type: TEXT }];
  expect(await contentOf(await openDataset(engine, await written({ columns, rows }, 'a.xlsx')))).toMatchObject({
    types: { n: 'bigint', constructor: 'string' },
    rows: texts.map((text, at) => [at, text]),
  });
});

test('a workbook keeps every digit of a float, the order of its rows, and columns beyond Z', async () => {
  const more = Array.from({ length: 27 }, (_, at) => `${at} AS c${at}`);
  const table = await tableOf(`SELECT i * 7 % 5 AS n, 0.1::DOUBLE + 0.2 AS f, ${more} FROM range(5) t(i)`);
  const read = await openDataset(engine, await written(table, 'a.xlsx'));
  expect(await engine.all(sql`SELECT n, f, c26 FROM ${read.rows}`)).toEqual(
    ['0', '1', '2', '3', '4'].map((n) => ({ n, f: '0.30000000000000004', c26: '26' })),
  );
});

test('a workbook refuses what it cannot hold', async () => {
  await expect(written(await tableOf('FROM range(1048576)'), 'a.xlsx')).rejects.toThrow(/too many for a workbook/);
  await expect(written(await tableOf("SELECT repeat('x', 40000) AS a"), 'a.xlsx')).rejects.toThrow(/"a" is longer/);
});

test('samples hide the values of masked columns, but not their nulls', async () => {
  const table = await tableOf('FROM (VALUES (1, 7), (2, NULL), (3, 9)) t(id, Pin)');
  expect(await jsonRows(engine, table, { limit: 2, orderBy: id('id'), mask: ['pin'] })).toEqual([
    { id: 1, Pin: '*******' },
    { id: 2, Pin: null },
  ]);
});

test.each(['csv', 'parquet', 'arrow'])('a query that fails part of the way leaves no new %s file', async (format) => {
  const table = await tableOf(
    `SELECT CASE WHEN range < 500000 THEN range ELSE error('late') END AS id FROM range(600000)`,
  );
  const out = join(folderWith(), `rows.${format}`);
  await expect(writeRows(engine, table, { format, out })).rejects.toThrow('late');
  expect(existsSync(out)).toBe(false);
});

test('a failure leaves an earlier Arrow file as it was, and a path that cannot be written is an ordinary error', async () => {
  const folder = folderWith({ 'rows.arrow': 'earlier', 'folder.arrow/file': '' });
  const write = async (query, name) =>
    writeRows(engine, await tableOf(query), { format: 'arrow', out: join(folder, name) });
  await expect(write(`SELECT if(range < 3, range, error('late')) AS id FROM range(5)`, 'rows.arrow')).rejects.toThrow(
    'late',
  );
  expect(readFileSync(join(folder, 'rows.arrow'), 'utf8')).toBe('earlier');
  await expect(write('SELECT 1 AS id', 'folder.arrow')).rejects.toThrow('EISDIR');
});
