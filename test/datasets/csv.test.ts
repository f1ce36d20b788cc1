import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { lines, load, read } from './reading';

const CLEAN = 'id,name,amount,day\n1,Zoë,1234.5,2025-03-14\n2,Ng,7,2025-04-02\n';
const [HEADER, ...BODY] = CLEAN.trimEnd().split('\n');
const ROWS = [
  [1, 'Zoë', '1234.5', '2025-03-14'],
  [2, 'Ng', '7.0', '2025-04-02'],
];
const TYPES = { id: 'bigint', name: 'string', amount: 'decimal(18,1)', day: 'date' };

describe('a file as people save it gives the clean result', () => {
  test.each([
    ['a byte-order mark and CRLF', `\ufeff${CLEAN.replaceAll('\n', '\r\n')}`],
    ['CR', CLEAN.replaceAll('\n', '\r')],
    ['mixed line ends', `${HEADER}\r\n${BODY.join('\n')}\r`],
    ['no last line end', CLEAN.trimEnd()],
    ['tabs', CLEAN.replaceAll(',', '\t')],
    ['pipes', CLEAN.replaceAll(',', '|')],
    ['a German spreadsheet', 'id;name;amount;day\n1;Zoë;1.234,5;14.03.2025\n2;Ng;7;02.04.2025\n;;;\n'],
    ["Excel's delimiter line", `sep=;\n${CLEAN.replaceAll(',', ';')}`],
    ['quotes on everything', `\ufeff${CLEAN.replace(/[^,\n]+/g, '"$&"')}`],
    ['blank rows', `\n\n${HEADER}\n\n${BODY.join('\n,,,\n  \n,\n,,,,,,\n')}\n\n`],
    ['a title', `Customer export\n${CLEAN}`],
    ['a padded title', `Customer export,,,\n,,,\n${CLEAN}`],
    ['a title with an odd quote', `The 5" list\n\n${CLEAN}`],
    ['spaces around names', ` id , name,amount ,day\n${BODY.join('\n')}`],
    ['a delimiter at the end of each line', CLEAN.replaceAll('\n', ',\n')],
    ['gzip', gzipSync(CLEAN)],
  ])('%s', async (_, file) => {
    expect(await read(file)).toEqual({ types: TYPES, rows: ROWS, warnings: [] });
  });

  test('a title of several fields is passed over with a warning, and skip settles it', async () => {
    const file = `Customers, March 2025\n${CLEAN}`;
    expect(await read(file)).toMatchObject({ rows: ROWS, warnings: [expect.stringMatching(/line 2.*skip/)] });
    expect(await read(file, { skip: 1 })).toMatchObject({ rows: ROWS, warnings: [] });
  });

  test('another encoding has to be named', async () => {
    for (const [encoding, bytes] of [
      ['windows-1252', Buffer.from(CLEAN, 'latin1')],
      ['utf-16le', Buffer.from(`\ufeff${CLEAN}`, 'utf16le')],
    ]) {
      await expect(read(bytes)).rejects.toThrow(/in\.csv is not UTF-8.*encoding/);
      expect((await read(bytes, { encoding })).rows).toEqual(ROWS);
    }
    expect((await read(Buffer.from('a\n\x80\n', 'latin1'), { encoding: 'windows-1252' })).rows).toEqual([['€']]);
  });

  test('a space after each delimiter stays in the values, with a warning that names the option', async () => {
    const spaced = CLEAN.replaceAll(',', ', ');
    expect((await read(spaced)).warnings[0]).toContain('delimiter to ", "');
    expect(await read(spaced, { delimiter: ', ' })).toMatchObject({ rows: ROWS, warnings: [] });
  });

  test('the options quote and escape', async () => {
    expect((await read('id,v\n1,"say \\"hi\\", ok"\n', { escape: '\\' })).rows).toEqual([[1, 'say "hi", ok']]);
    expect((await read('id\tv\n1\t"a\n2\tb"\n', { quote: 'none' })).rows).toEqual([
      [1, '"a'],
      [2, 'b"'],
    ]);
  });
});

describe('no row is taken for a title or a header', () => {
  test.each([
    ['id,tags\n1,a;b;c\n2,d;e;f\n3\n', ['id', 'tags'], 3],
    ['id,name\n1,a,x\n2,b,y\n3,c,z\n', ['id', 'name'], 3],
    ['name\nSmith, John\nDoe\nRoe\n', ['name'], 3],
    [',name\n0,a\n1,b\n', ['_c0', 'name'], 2],
    ['id,name,,,\nA,b,c,d,e\n', ['id', 'name', '_c2', '_c3', '_c4'], 1],
    ['id;"a,b,c"\n1;2\n', ['id', 'a,b,c'], 1],
    ['id,"two\nlines"\r\n1,2\r\n', ['id', 'two\nlines'], 1],
    ['id,v', ['id', 'v'], 0],
  ])('%j', async (file, names, count) => {
    const table = await load(file);
    expect([Object.keys(table.types), table.rows.length]).toEqual([names, count]);
  });
});

// Below the lines from which the layout is found, so that the fast reader meets the fault first.
const TOP = `id,name,sector\n${lines('{n},a,x\n', 300)}`;

describe.each([
  ['near the top', 'id,name,sector\n', 2],
  ['further down', TOP, 302],
])('%s', (_, top, line) => {
  test.each(['901,b, Inc.,y', '901,b, Inc.,', '901,b,c,,,', '901,c', '901', '901,"Al" Jones,y', '901,"a" "b",y'])(
    'the line %s is set aside with its number and text',
    async (text) => {
      const { rows, unread, types } = await load(`${top}${text}\n902,d,z\n`);
      expect([types.id, ...rows.slice(-2)]).toEqual(['bigint', [901, null, null], [902, 'd', 'z']]);
      expect(unread.filter(Boolean)).toMatchObject([{ ragged: { line, text } }]);
    },
  );

  test('line numbers count the breaks inside quotes, and a footer changes no type', async () => {
    const { rows, unread, types } = await load(`${top}901,"a\r\nb",x\r\n\nTotal: 1\n`);
    expect([types.id, ...rows.slice(-2)]).toEqual(['bigint', [901, 'a\r\nb', 'x'], [null, null, null]]);
    expect(unread.at(-1).ragged.line).toBe(line + 3);
  });

  test.each(['901,"b,y\n902,c,z\n', '901,b,"y', '901,"b,y\n902,"c",z\n', '901,"b,y\n902,c,5"\n'])(
    'the quote in %j is an error',
    async (text) => {
      await expect(load(top + text)).rejects.toThrow(`in.csv, line ${line}: a quote`);
    },
  );
});

describe('bad files', () => {
  test.each([
    ['', /is empty/],
    ['id,v,ID\n1,2,3\n', /repeats the column name "ID", in columns 1 and 3/],
    ['a,b;c\n1,2;3\n', /option delimiter/],
    ['"id,v\n1,2\n', /line 1: a quote/],
    ['id,v\n1,2\n3\n', /Line 3 has 1 field, and the header has 2.*\n.*"3"/],
    [gzipSync(TOP).subarray(0, -9), /gzip file that is cut short/],
    [Buffer.from(`${TOP}${lines('{n},a,x\n', 20_000)}1,\xe9,x\n`, 'latin1'), /option encoding/],
    [lines('c{n},', 5001), /the limit is 5,000/],
    [`id,v\n1,${'x'.repeat(16_100_000)}`, /line 2: the record is longer than 16,000,000/],
  ])('%#', async (file, message) => {
    await expect(read(file)).rejects.toThrow(message);
  });

  test('a line of several megabytes is within the limit', async () => {
    const { rows } = await read(`${TOP}901,${'é'.repeat(3e6)},x\n`);
    expect(rows.at(-1)[1]).toHaveLength(3e6);
  });

  test.each([
    ['a field', '901,a,y', 'z', 'yz'],
    ['a quoted field with a line break', '901,a,"y', 'z\n"', 'yz\n'],
  ])("a last line without an end is read, although DuckDB's buffer ends within %s", async (_, head, tail, value) => {
    const usual = `${TOP}${`900,${'a'.repeat(999_993)},x\n`.repeat(31)}`;
    const endOfBuffer = `,x\n${head}`;
    const { rows } = await read(`${usual}900,`.padEnd(32e6 - endOfBuffer.length, 'a') + endOfBuffer + tail);
    expect(rows.at(-1)).toEqual([901, 'a', value]);
  });

  test('the last line of each of several files is read, although a buffer ends within it', async () => {
    const usual = `${TOP}${`900,${'a'.repeat(999_993)},x\n`.repeat(31)}`;
    const endingWith = (id) => `${`${usual}900,`.padEnd(32e6 - 10, 'a')},x\n${id},a,yz`;
    const files = { 'a.csv': endingWith(901), 'b.csv': `${TOP}902,a,yz`, 'c.csv': endingWith(903) };
    const { rows } = await read(files, { path: '*.csv' });
    expect(rows.slice(-3)).toEqual([901, 902, 903].map((id) => [id, 'a', 'yz']));
  });

  test("a last line that is longer than DuckDB's buffer is read or refused, and never dropped", async () => {
    const { rows } = await read(`${TOP}901,${'€'.repeat(11e6)},x\n`);
    expect(rows.at(-1)[1]).toHaveLength(11e6);
    await expect(read(`${TOP}901,${'a'.repeat(33e6)},x\n`)).rejects.toThrow('longer than 16,000,000');
  });
});

test('any text comes back as it was written', async () => {
  const text = fc.string({ unit: fc.constantFrom(...'ab é",;\t\\\n\r\ufeff'), maxLength: 4 });
  const field = (value, always) => (always || /^ "|[",\r\n]/.test(value) ? `"${value.replaceAll('"', '""')}"` : value);
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.tuple(text, text), { maxLength: 3 }),
      fc.boolean(),
      fc.constantFrom('\n', '\r\n', '\r'),
      async (pairs, always, end) => {
        const body = pairs.map((pair, at) => `${901 + at},${pair.map((value) => field(value, always))}${end}`);
        const { rows } = await read(TOP.replaceAll('\n', end) + body.join(''), {
          types: { name: 'string', sector: 'string' },
        });
        expect(rows.slice(300)).toEqual(pairs.map((pair, at) => [901 + at, ...pair.map((value) => value || null)]));
      },
    ),
    { seed: 7, numRuns: 12 },
  );
});

test.each(['tags\nred;blue\ngreen;blue\n', 'id,,\nA,x,y\nB,z,w\n'])(
  'a title that could be the header is warned of: %j',
  async (text) => {
    expect((await read(text)).warnings).toEqual([expect.stringContaining('the option skip: 1')]);
  },
);

test('a value that where cannot judge, and UTF-16 the wrong way round, are named as the cause', async () => {
  await expect(read('id,a\n1,9\n2,x\n', { where: 'a > 10' })).rejects.toThrow(
    /where cannot be worked out.*"x".*null-values/,
  );
  const bigEndian = Buffer.from('\ufeffid,a\n1,2\n', 'utf16le').swap16();
  await expect(read({ 'a.csv': bigEndian }, { encoding: 'utf-16' })).rejects.toThrow('utf-16be');
});
