import { appendFileSync, readFileSync } from 'node:fs';
import * as arrow from 'apache-arrow';
import { unzipSync, zipSync } from 'fflate';
import writeXlsxFile from 'write-excel-file/node';
import { loadDataset } from '../../src/datasets/load';
import { openDataset } from '../../src/datasets/open';
import { pinDataset } from '../../src/datasets/pin';
import { raw, sql } from '../../src/sql/sql';
import { contentOf, engine, load, openTogether, read, readTogether, specOf } from './reading';

async function bytesOf(query, suffix = '.parquet') {
  const path = engine.scratchPath(suffix);
  await engine.run(sql`COPY (${raw(query)}) TO ${path}`);
  return readFileSync(path);
}

describe('several files', () => {
  test("a Spark folder gives its parts' rows and its partition values", async () => {
    const files = {
      'out [1]/_SUCCESS': '',
      'out [1]/_logs/0/part-9.csv': 'id,v\n9,9\n',
      'out [1]/day=2025-03-14/zone=a%2Fb/.part-0.csv.crc': 'x',
      'out [1]/day=2025-03-14/zone=a%2Fb/part-0.csv': 'id,v\n1,1.5\n',
      'out [1]/day=2025-03-14/zone=a%2Fb/part-1.csv': '',
      'out [1]/day=2025-03-15/zone=007/part-0.csv': 'id,v\n2,2\n',
      'out [1]/day=2025-03-15/zone=__HIVE_DEFAULT_PARTITION__/part-0.csv': 'V;id\n2,25;3\n',
    };
    expect(await read(files, { path: 'out [1]' })).toEqual({
      types: { id: 'bigint', v: 'decimal(18,2)', day: 'date', zone: 'string' },
      rows: [
        [1, '1.50', '2025-03-14', 'a/b'],
        [2, '2.00', '2025-03-15', '007'],
        [3, '2.25', '2025-03-15', null],
      ],
      warnings: [],
    });
  });

  test('a glob picks files, and says when it picks none', async () => {
    const files = { 'a/1.csv': 'id\n1\n', 'a/2.csv': 'id,v\n2,x\n', 'a/b/3.csv': 'id\n3\n', 'a/4.json': '[]' };
    expect(await read(files, { path: 'a/*.csv' })).toMatchObject({
      rows: [
        [1, null],
        [2, 'x'],
      ],
      warnings: [expect.stringMatching(/1\.csv lacks "v"/)],
    });
    expect((await read(files, { path: '**/{1,3}.csv' })).rows).toEqual([[1], [3]]);
    await expect(read(files, { path: 'a/*.tsv' })).rejects.toThrow(/No file matches .*\*\.tsv/);
    await expect(read(files, { path: 'a' })).rejects.toThrow(/several formats/);
    await expect(read(files, { path: 'b.csv' })).rejects.toThrow(/b\.csv does not exist/);
    await expect(read(files, { format: 'parket' })).rejects.toThrow(/Did you mean "parquet"/);
  });

  test('a file that changes after it was pinned, or while it is read, is an error', async () => {
    const spec = specOf('id\n1\n');
    const pin = await pinDataset(spec);
    const keep = jest.fn(async (query) => {
      const rows = await engine.materialize(query);
      appendFileSync(spec.path, '2\n');
      return { kept: rows, rows };
    });
    await expect(loadDataset(engine, spec, pin, { keep })).rejects.toThrow(/in\.csv changed/);
    await expect(loadDataset(engine, spec, pin, { keep })).rejects.toThrow(/in\.csv changed/);
    expect(keep).toHaveBeenCalledTimes(1);
  });

  test('zstd is read, unless it was cut short', async () => {
    const bytes = await bytesOf('SELECT i, md5(i::VARCHAR) AS m FROM range(9000) t(i)', '.csv.zst');
    expect((await read({ 'a.csv.zst': bytes })).rows).toHaveLength(9000);
    await expect(read({ 'a.csv.zst': bytes.subarray(0, -100) })).rejects.toThrow(/zstd file that is cut short/);
  });
});

describe('Parquet', () => {
  test('parts with different types are widened, never rounded', async () => {
    const files = {
      't/n=1/a.parquet': await bytesOf('SELECT 1 AS id, 2 AS v'),
      't/n=2/a.parquet': await bytesOf('SELECT 2 AS id, 2.45 AS v, 7 AS file_index'),
    };
    expect((await read(files, { path: 't' })).rows).toEqual([
      [1, '2.00', 1, null],
      [2, '2.45', 2, 7],
    ]);
    files['t/n=3/a.parquet'] = await bytesOf("SELECT 3 AS id, 'x' AS v");
    await expect(read(files, { path: 't' })).rejects.toThrow(/"v" is decimal.* and string.*types/);
  });

  test('values meet established and storable types exactly', async () => {
    const bytes = await bytesOf(`SELECT * FROM (VALUES
      (1, 2.5::DOUBLE, 5::BIGINT, '2025-01-01 10:00:00.000001'::TIMESTAMP_NS, '12', [1::BIGINT]),
      (2, 3, 6, '2025-01-01 10:00:00.000000001', 'x', [5000000000])) t(id, a, b, c, d, e)`);
    const established = { id: 'bigint', a: 'bigint', b: 'decimal(18,2)', d: 'int', e: 'array<int>' };
    const table = await load({ data: bytes }, { established, storable: true });
    expect(table.types).toEqual({ ...established, a: 'decimal(20,1)', c: 'timestamptz', e: 'array<bigint>' });
    expect(table.rows).toEqual([
      [1, '2.5', '5.00', '2025-01-01T10:00:00.000001Z', 12, [1]],
      [2, '3.0', '6.00', null, null, [5000000000]],
    ]);
    expect(table.unread.map((row) => row?.misfits.map(({ column }) => column))).toEqual([undefined, ['c', 'd']]);
  });

  test('a CSV column stays text beside a column of strings', async () => {
    const [a, b] = await readTogether('id,v\n1,1.50\n2,7\n', {
      'b.parquet': await bytesOf("SELECT 1 AS id, '1.50' AS v"),
    });
    expect([a.rows, b.rows]).toEqual([
      [
        [1, '1.50'],
        [2, '7'],
      ],
      [[1, '1.50']],
    ]);
  });

  test('a damaged file and repeated names are refused', async () => {
    const bytes = await bytesOf('SELECT {a: 1} AS s, 1 AS name1, 2 AS name2');
    await expect(read({ 'a.parquet': bytes.subarray(0, -5) })).rejects.toThrow(/a\.parquet is cut short/);
    const repeated = Buffer.from(bytes.toString('latin1').replaceAll('name2', 'name1'), 'latin1');
    await expect(read({ 'a.parquet': repeated })).rejects.toThrow(
      /repeats the column name "name1", in columns 2 and 3/,
    );
  });
});

describe('JSON', () => {
  const FIRST = '{"id": 1, "v": 0.1234567890123456789012, "zip": "12345", "at": "2025-03-14", "a/b": "x\\" 1, -2"}';
  const SECOND = '{"id": 123456789012345678901234567890, "v": 1e3, "n": {"tags": [1, 2], "w": 0.5}}';

  test.each([
    ['a.jsonl', `${FIRST}\r\n\r\n${SECOND}`],
    ['a.json', `\ufeff[\n${FIRST},\n${SECOND}\n]\n`],
    ['a.json', `${FIRST}\n${SECOND}\n`],
    ['a.jsonl', `${SECOND}\n${FIRST}\n`],
  ])('%s keeps every digit, and strings stay strings', async (name, text) => {
    expect((await read({ [name]: text })).rows).toEqual([
      ['1', '0.1234567890123456789012', '12345', '2025-03-14', 'x" 1, -2', null],
      ['123456789012345678901234567890', '1000.0000000000000000000000', null, null, null, { tags: [1, 2], w: 0.5 }],
    ]);
  });

  test('a column of objects and other values keeps the text of each', async () => {
    const text = '{"id":1,"v":{"a":1.10,"b":"1"}}\n{"id":2,"v":"x"}\n{"id":3,"v":7}';
    expect((await read({ 'a.jsonl': text })).rows.map(([, v]) => v)).toEqual(['{"a":1.10,"b":"1"}', 'x', '7']);
    await expect(read({ 'a.jsonl': '{"id":1,"":"a"}' })).rejects.toThrow('without a name');
  });

  test('a field may change its letter case between rows and files, at any depth', async () => {
    const files = {
      'd/a.json': `{"id": 1, "ownerId": 1, "n": {"Id": "a", "l": [{"k": 1}, {"K": 2.5}, null], "m": 1}, "x": "7"}
        {"ID": 2, "ownerID": 1.5, "N": {"id": "b", "L": null, "M": "z"}}\n{"id": 3, "n": null}`,
      'd/b.json': '{"Id": 4, "n": {"ID": null, "l": []}}',
    };
    const { types, rows } = await read(files, { path: 'd' });
    expect(types).toMatchObject({ id: 'bigint', n: 'struct<Id:string,l:array<struct<k:double>>,m:string>' });
    expect(rows).toEqual([
      [1, '1.0', { Id: 'a', l: [{ k: 1 }, { k: 2.5 }, null], m: '1' }, '7'],
      [2, '1.5', { Id: 'b', l: null, m: 'z' }, null],
      [3, null, null, null],
      [4, null, { Id: null, l: [], m: null }, null],
    ]);
  });

  test('a list and a file of lines may spell a nested field differently', async () => {
    const files = { 'd/a.json': '[{"id": 1, "n": {"k": 1}}]', 'd/b.json': '{"ID": 2, "N": {"K": 2}}' };
    expect((await read(files, { path: 'd' })).rows).toEqual([
      [1, { k: 1 }],
      [2, { k: 2 }],
    ]);
  });

  test('a file may have nothing but a column of mixed values', async () => {
    expect((await read({ 'a.jsonl': '{"v": "x"}\n{"V": [1]}' })).rows).toEqual([['[1]'], ['x']]);
  });

  test('a nested number that a float would change is text', async () => {
    expect((await read({ 'a.jsonl': '{"n": [0.1234567890123456789012]}' })).rows).toEqual([
      [['0.1234567890123456789012']],
    ]);
  });

  test('a string is a number beside a column of numbers', async () => {
    const [a, b] = await readTogether({ 'a.jsonl': '{"v": "1.50"}' }, 'v\n1.5\n');
    expect([a.rows, b.rows]).toEqual([[['1.50']], [['1.50']]]);
  });

  test('a file without rows takes the columns that are expected', async () => {
    expect((await readTogether({ 'a.json': '[]' }, 'v\n1\n'))[0]).toMatchObject({ types: { v: 'bigint' }, rows: [] });
    expect(await load({ 'a.jsonl': '' }, { established: { id: 'int' } })).toMatchObject({
      types: { id: 'int' },
      rows: [],
    });
  });

  test.each([
    ['a.jsonl', '{"a": 1}\n\n{"a": \n{"a": 3}\n', /a\.jsonl is not valid JSON near row 2:/],
    ['a.json', '[{"a": 1}, {"a": 2}', /a\.json is not valid JSON/],
    ['a.json', '[{"a": 1},', /a\.json is not valid JSON/],
    ['a.json', '[1, 2]', /not objects/],
    ['a.jsonl', '{"a": 1, "a": 2}', /repeats a key/],
    ['a.jsonl', '{"a": 1}\n{"a": 1, "A": 2}', /repeats a key/],
    ['a.jsonl', '{"n": {"a": 1, "a": 2}}', /"n" .* repeats a key/],
    ['a.jsonl', '{"n": {"m": [{"a": 1}, {"a": null, "A": 2}]}}', /"n" .* repeats a key/],
    ['a.jsonl', `{"a": "${'x'.repeat(16_000_000)}"}`, /a\.jsonl has a row of more than 16 MB/],
    ['a.jsonl', Buffer.from('{"a": "\xe9"}', 'latin1'), /option encoding/],
    ['a.jsonl', `{"a": ${'['.repeat(40)}${']'.repeat(40)}}`, /more than 32 deep/],
    ['a.jsonl', `{"a": ${'['.repeat(90_000)}${']'.repeat(90_000)}}`, /more than 32 deep/],
  ])('bad file %#', async (name, text, message) => {
    await expect(read({ [name]: text })).rejects.toThrow(message);
  });
});

describe('a workbook', () => {
  const date = (text) => ({ value: new Date(text), format: 'yyyy-mm-dd hh:mm:ss' });
  const people = [
    ['Customer export'],
    [],
    ['id', ' name ', 'zip', 'amount', 'day', 'at', 'ok'],
    [1, ' Zoë', '12345', 1234.5, date('2025-03-14'), date('2025-03-14T10:20:31Z'), true],
    [],
    [2, null, '2134', 0.1, date('1999-12-31'), date('2025-03-14'), false],
  ];
  const book = async () => ({
    'a.xlsx': await writeXlsxFile([
      { sheet: 'People', data: people },
      { sheet: 'Empty', data: [['id', 'v']] },
    ]).toBuffer(),
  });

  test('gives its cells as they were typed', async () => {
    expect(await read(await book(), { sheet: 'people' })).toEqual({
      types: {
        id: 'bigint',
        name: 'string',
        zip: 'string',
        amount: 'decimal(18,1)',
        day: 'date',
        at: 'timestamp',
        ok: 'boolean',
      },
      rows: [
        [1, ' Zoë', '12345', '1234.5', '2025-03-14', '2025-03-14T10:20:31Z', true],
        [2, null, '2134', '0.1', '1999-12-31', '2025-03-14T00:00:00Z', false],
      ],
      warnings: [],
    });
  });

  test('keeps milliseconds, the first days of 1900 and times of day', async () => {
    const times = Array.from({ length: 300 }, (_, at) => new Date(Date.UTC(2025, 2, 14, 10, 0, 7, at * 7)));
    const days = (value, format) => ({ value, type: Number, format });
    const data = [['at', 'day', 'time'], ...times.map((at) => [date(at), days(1, 'yyyy-mm-dd'), days(0, 'hh:mm:ss')])];
    const { rows } = await read({ 'a.xlsx': await writeXlsxFile(data).toBuffer() });
    expect(rows.map(([at]) => Date.parse(at)).sort()).toEqual(times.map(Number));
    expect(rows[0].slice(1)).toEqual(['1900-01-01', '00:00:00']);
  });

  test('gives an error cell as its text, and an ISO cell as UTC', async () => {
    const entries = unzipSync(
      await writeXlsxFile([
        ['e', 'd'],
        [111, 222],
      ]).toBuffer(),
    );
    const sheet = 'xl/worksheets/sheet1.xml';
    const xml = Buffer.from(entries[sheet]).toString();
    entries[sheet] = Buffer.from(
      xml.replace('><v>111<', ' t="e"><v>#N/A<').replace('><v>222<', ' t="d"><v>2025-03-14T10:30:00<'),
    );
    expect((await read({ 'a.xlsx': Buffer.from(zipSync(entries)) })).rows).toEqual([['#N/A', '2025-03-14T10:30:00Z']]);
  });

  const handmade = (rows, { strings = '', formats = [], properties = '' } = {}) => {
    const part = (id, type, target) => `<Relationship Id="${id}" Type="x/${type}" Target="${target}"/>`;
    const parts = {
      'xl/workbook.xml': `<workbook>${properties}<sheets><sheet name="S" r:id="a"/></sheets></workbook>`,
      'xl/_rels/workbook.xml.rels': `<Relationships>${part('a', 'worksheet', '/xl/s.xml')}
        ${part('b', 'sharedStrings', 'sharedStrings.xml')}${part('c', 'styles', 'styles.xml')}</Relationships>`,
      'xl/sharedStrings.xml': `<sst>${strings}</sst>`,
      'xl/styles.xml': `<styleSheet>
        <numFmts>${formats.map((code, at) => `<numFmt numFmtId="${164 + at}" formatCode='${code}'/>`).join('')}</numFmts>
        <cellXfs><xf numFmtId="14"/>${formats.map((_, at) => `<xf numFmtId="${164 + at}"/>`).join('')}</cellXfs></styleSheet>`,
      'xl/s.xml': `<x:worksheet><x:sheetData>${rows.map((row) => `<x:row>${row}</x:row>`).join('')}</x:sheetData></x:worksheet>`,
    };
    const entries = Object.entries(parts).map(([name, xml]) => [name, Buffer.from(xml)]);
    return { 'a.xlsx': Buffer.from(zipSync(Object.fromEntries(entries), { level: 0 })) };
  };
  const inline = (text, more = '') => `<c ${more} t="inlineStr"><is><t>${text}</t></is></c>`;

  test('keeps text whole, however it is stored', async () => {
    const long = 'é😀'.repeat(30_000);
    const strings = `<si><r><t>a </t></r><r><rPr/><t>&amp;&#128512;</t></r><rPh><t>no</t></rPh></si><si><t>${long}</t></si>`;
    const rows = [
      inline('a') + inline('b') + inline('c'),
      `<c t="s"><v>0</v></c><c r="C2" t="s"><v>1</v></c>`,
      `${inline('b_x000D__x005F_x0041_')}<c t="str"><f>""</f><v></v></c><c t="str"><f>A1</f><v>12</v></c>`,
    ];
    expect((await read(handmade(rows, { strings }))).rows).toEqual([
      ['a &😀', null, long],
      ['b\r_x0041_', null, '12'],
    ]);
  });

  test.each([
    ['[$-409]d\\-mmm\\-yy;@', '2025-03-14'],
    ['yyyy-mm-ddThh:mm:ss.000', '2025-03-14'],
    ['#,##0 "days"', 45730],
    ['[Red]0.00E+00', 45730],
    ['Standard', 45730],
  ])('reads a number in the format %s as %s', async (code, value) => {
    expect((await read(handmade([inline('v'), '<c s="1"><v>45730</v></c>'], { formats: [code] }))).rows).toEqual([
      [value],
    ]);
  });

  test('keeps the control characters that XML forbids', async () => {
    expect((await read(handmade([inline('v'), inline('a&#1;&#x1F;&#x000b;')]))).rows).toEqual([['a\x01\x1f\v']]);
  });

  test('counts days from 1904 if it says so', async () => {
    const files = handmade([inline('v'), '<c><v>44268</v></c>'], { properties: '<workbookPr date1904="1"/>' });
    expect((await read(files)).rows).toEqual([['2025-03-14']]);
  });

  test('is refused if a byte has changed, or a cell names a string that is not there', async () => {
    const bytes = handmade([inline('v'), inline('right')])['a.xlsx'];
    bytes.write('wrong', bytes.indexOf('right'));
    await expect(read({ 'a.xlsx': bytes })).rejects.toThrow(/a\.xlsx is cut short, damaged/);
    await expect(read(handmade([inline('v'), '<c t="s"><v>0</v></c>']))).rejects.toThrow(/damaged/);
  });

  test('is known under any name', async () => {
    const bytes = handmade([inline('v'), inline('x')])['a.xlsx'];
    for (const name of ['a', 'a.zip', 'a.xls']) expect((await read({ [name]: bytes })).rows).toEqual([['x']]);
    await expect(read({ 'a.csv': bytes })).rejects.toThrow(/a\.csv is a workbook/);
  });

  test('names its sheets when the choice is open or wrong', async () => {
    const files = await book();
    expect((await read(files)).warnings).toEqual([expect.stringContaining('"People", "Empty"')]);
    expect(await read(files, { sheet: 2 })).toMatchObject({ types: { id: 'null', v: 'null' }, rows: [] });
    await expect(read(files, { sheet: 'x' })).rejects.toThrow(/no sheet "x".*"People"/);
    await expect(read({ 'a.xlsx': files['a.xlsx'].subarray(0, -50) })).rejects.toThrow(/cut short/);
  });
});

describe('rows in memory', () => {
  test('objects', async () => {
    const rows = [
      { id: 1n, x: 0.1, y: NaN, at: new Date('2025-03-14T10:00:00Z'), zip: '7', tags: ['a'] },
      { id: 2n ** 62n, x: 1e-7, y: -Infinity, zip: undefined, tags: [] },
    ];
    expect((await contentOf(await openDataset(engine, rows))).rows).toEqual([
      [1, '0.1000000', 'NaN', '2025-03-14T10:00:00Z', '7', ['a']],
      ['4611686018427387904', '0.0000001', '-Infinity', null, null, []],
    ]);
    expect((await openTogether([], [{ id: 1 }]))[0].columns).toMatchObject([{ name: 'id' }]);
    await expect(openDataset(engine, [{ id: () => 1 }])).rejects.toThrow(/Row 1 .* function/);
  });

  test('a slice of an Arrow table with a dictionary', async () => {
    const table = arrow
      .tableFromArrays({ id: Int32Array.from([1, 2, 3]), name: ['a', null, 'c'], ok: [true, false, true] })
      .assign(
        new arrow.Table({
          list: arrow.vectorFromArray([[1], [2, 3], []], new arrow.List(new arrow.Field('item', new arrow.Int32()))),
        }),
      );
    expect((await contentOf(await openDataset(engine, table.slice(1)))).rows).toEqual([
      [2, null, false, [2, 3]],
      [3, 'c', true, []],
    ]);
    const stream = arrow.tableToIPC(table, 'stream');
    expect((await read({ 'a.arrows': stream })).rows).toHaveLength(3);
    await expect(read({ 'a.arrows': stream.subarray(0, -8) })).rejects.toThrow(/cut short/);
  });
});

test("a user's kind is asked first, and the common options apply to its rows", async () => {
  const kind = {
    format: 'count',
    claims: ({ path }) => path.startsWith('count://'),
    pin: async ({ path }) => ({ format: 'count', files: [], version: Number(path.slice(8)) }),
    async open(on, _, { version }) {
      const rows = sql`range(${version})`;
      return { columns: await on.describe(rows), rows };
    },
  };
  const spec = { path: 'count://4', rename: { range: 'n' }, types: { n: 'string' }, where: "n > '1'" };
  expect(await contentOf(await openDataset(engine, spec, { kinds: [kind] }))).toMatchObject({
    types: { n: 'string' },
    rows: [['2'], ['3']],
  });
});
