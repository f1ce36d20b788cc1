import { columnOf, lines, load, read, readTogether } from './reading';

const valuesOf = ({ rows }) => rows.map((row) => row[1]);

describe('a column gets a type only if every value fits', () => {
  test.each([
    [['1', '-0', '9007199254740993'], 'bigint', [1, 0, '9007199254740993']],
    [['9223372036854775808', '1'], 'decimal(38,0)', ['9223372036854775808', '1']],
    [['1.50', '2', '.5'], 'decimal(18,2)', ['1.50', '2.00', '0.50']],
    [['5.5e-05', '1.0E3', '12345.6e-2'], 'decimal(18,6)', ['0.000055', '1000.000000', '123.456000']],
    [['1.5', 'NaN', '-inf', '1e-300'], 'double', [1.5, 'NaN', '-Infinity', 1e-300]],
    [['1,234.5', '7', '12,34,567'], 'decimal(18,1)', ['1234.5', '7.0', '1234567.0']],
    [['1.234,5', '1 000', '−2,25'], 'decimal(18,2)', ['1234.50', '1000.00', '-2.25']],
    [["1'234", '1\u00a0000'], 'bigint', [1234, 1000]],
    [['TRUE', 'false'], 'boolean', [true, false]],
    [['14/03/2025', '2/4/2025', '2025-01-31'], 'date', ['2025-03-14', '2025-04-02', '2025-01-31']],
    [['03/14/2025', '2/4/2025'], 'date', ['2025-03-14', '2025-02-04']],
    [['14-MAR-2025', 'April 2, 2025', '2025/1/5'], 'date', ['2025-03-14', '2025-04-02', '2025-01-05']],
    [['2025-01-01', '2025-01-01 10:00'], 'timestamp', ['2025-01-01T00:00:00Z', '2025-01-01T10:00:00Z']],
    [['3/14/2025 12:05 AM', '3/14/2025 1:05:09.5 pm'], 'timestamp', ['2025-03-14T00:05:00Z', '2025-03-14T13:05:09.5Z']],
    [
      ['2025-01-01T10:00:00+02:00', '1 Jan 2025 10:00 -0330'],
      'timestamptz',
      ['2025-01-01T08:00:00Z', '2025-01-01T13:30:00Z'],
    ],
    [['', ''], 'null', [null, null]],
  ])('%j is %s', async (values, type, expected) => {
    const table = await read(columnOf(values));
    expect([table.types.v, valuesOf(table), table.warnings]).toEqual([type, expected, []]);
  });

  test('what a cast would change stays text', async () => {
    const numbers = ['02134', '+49', ' 1', '1 ', '1_000', '0x1F', '12E3', '5.', 'NULL', '1'.repeat(39), '1,23,4'];
    const dates = ['2025-02-30', 'infinity', 'epoch', '2025-01-01 24:00:00', '2025-01-01 10:00:00.123456789'];
    const columns = [...numbers.map((v) => ['1', v]), ...dates.map((v) => ['2025-01-01', v]), ['true', 'yes']];
    columns.push(['10.100.200.123', '192.168.100.200'], ['NaN', '9007199254740993']);
    const rows = [0, 1].map((at) => [at, ...columns.map((column) => column[at])]);
    const table = await read([['id', ...columns.keys()], ...rows].map((row) => row.join('|')).join('\n'));
    expect(table.rows).toEqual(rows);
  });

  test('a value far below the sample counts, and only then are the rows written twice', async () => {
    const top = `id,qty,memo,code\n${lines('{n},2,,7\n', 12_000)}`;
    expect(await load(top)).toMatchObject({ passes: 1, types: { qty: 'bigint', memo: 'null', code: 'bigint' } });
    const table = await load(`${top}12001,2.4,2025-03-14,007\n`);
    expect(table).toMatchObject({ passes: 2, types: { qty: 'decimal(18,1)', memo: 'date', code: 'string' } });
    expect(table.rows.at(-1)).toEqual([12001, '2.4', '2025-03-14', '007']);
    expect(table.unread.filter(Boolean)).toEqual([]);
  });
});

describe('a value with two meanings', () => {
  test.each([
    ['01/02/2025', ',', 'date-format', 'MM/dd/yyyy', '2025-01-02'],
    ['01.02.2025 10:00', ',', 'date-format', '%d.%m.%Y', '2025-02-01T10:00:00Z'],
    ['14/03/25', ',', 'date-format', 'DD/MM/YY', '2025-03-14'],
    ['1,234', ',', 'decimal-separator', '.', 1234],
    ['1,234', ';', 'decimal-separator', ',', '1.234'],
    ['1.234', ';', 'decimal-separator', ',', 1234],
  ])('%s between "%s" stays text until %s settles it', async (value, delimiter, option, setting, expected) => {
    const file = columnOf([value], delimiter);
    expect(await read(file)).toMatchObject({ rows: [[1, value]], warnings: [expect.stringContaining(option)] });
    expect(await read(file, { [option]: setting, 'two-digit-years-from': 1950 })).toMatchObject({
      rows: [[1, expected]],
      warnings: [],
    });
  });

  test('is settled by another column, however far down its telling value is', async () => {
    const table = await read(
      `id;qty;price;from;to\n${lines('{n};1.234;5;01/02/2025;\n', 11_000)}0;7;2,5;;31/12/2025\n`,
    );
    expect(table.rows[1]).toEqual([1, 1234, '5.0', '2025-02-01', null]);
  });

  test('1.234 between commas is a plain number', async () => {
    expect(valuesOf(await read('id,v\n1,1.234\n'))).toEqual(['1.234']);
  });

  test('digits become a date only through date-format', async () => {
    expect((await read('id,v\n1,20250314\n', { 'date-format': 'yyyyMMdd' })).rows).toEqual([[1, '2025-03-14']]);
  });
});

describe('two files', () => {
  test('are typed together, each in its own notation', async () => {
    const [a, b] = await readTogether(
      'id,zip,sum,memo\n1,02134,7,\n',
      'ID;plz;sum;memo\n1;2134;7,25;3\n',
      {},
      { zip: 'plz' },
    );
    expect(a.rows).toEqual([[1, '02134', '7.00', null]]);
    expect(b.rows).toEqual([[1, '2134', '7.25', 3]]);
    expect(a.types.memo).toBe('bigint');
  });

  test('a late value in the second changes the first', async () => {
    const [a] = await readTogether('id,v\n1,2\n', `id,v\n${lines('{n},2\n', 11_000)}0,x\n`);
    expect(a.rows).toEqual([[1, '2']]);
  });

  test('a late value in the first changes the second, which was stored at the same time', async () => {
    const [, b] = await readTogether(`id,v\n${lines('{n},2\n', 11_000)}0,x\n`, 'id,v\n1,2.50\n2,3\n');
    expect(b.rows).toEqual([
      [1, '2.50'],
      [2, '3'],
    ]);
  });

  test('an option for both leaves the clean one as it is', async () => {
    const options = { 'decimal-separator': ',', 'date-format': 'day-first' };
    const [a, b] = await readTogether('id,v,d\n1,1.5,2025-02-01\n', 'id;v;d\n1;1,500;01/02/2025\n', options);
    expect(a.rows).toEqual(b.rows);
  });
});

describe('declared types', () => {
  test('accept leading zeros, and the usual words for booleans', async () => {
    const types = { a: 'int', b: 'decimal(5,2)', c: 'boolean', d: 'double', e: 'array<int>', f: 'timestamp_ns' };
    const file = 'a|b|c|d|e|f\n007| +01.500|Y|1e3|[1, 2]|2025-01-01 10:00:00.123456789\n';
    expect((await read(file, { types })).rows).toEqual([
      [7, '1.50', true, 1000, [1, 2], '2025-01-01T10:00:00.123456789Z'],
    ]);
  });

  test.each([
    ['bigint', '2.4'],
    ['tinyint', '128'],
    ['decimal(5,2)', '1.005'],
    ['date', '2025-01-01 10:00'],
    ['array<int>', '[2.4]'],
  ])('%s never rounds %s', async (type, value) => {
    const error = await read(columnOf([value]), { types: { V: type } }).catch((thrown) => thrown);
    expect(error.message).toMatch(/in\.csv.*"v"/);
    expect(error.message).toContain(value);
    expect(error.safeMessage).not.toContain(value);
  });

  test('a name that is no column is refused', async () => {
    await expect(read('id\n1\n', { types: { di: 'int' } })).rejects.toThrow(/"di".*"id"/);
    await expect(read('id\n1\n', { rename: { di: 'key' } })).rejects.toThrow(/rename.*"di"/);
    expect((await read('id\n1\n', { rename: { old: 'id' }, types: 'string' })).rows).toEqual([['1']]);
  });
});

describe('established types', () => {
  test.each([
    ['bigint', ['2.00', '3'], 'bigint', [2, 3]],
    ['bigint', ['2', '3.25'], 'decimal(21,2)', ['2.00', '3.25']],
    ['int', ['2100000000'], 'int', [2100000000]],
    ['int', ['2200000000'], 'bigint', [2200000000]],
    ['decimal(18,2)', ['1.234,5'], 'decimal(18,2)', ['1234.50']],
    ['decimal(18,2)', ['0.125'], 'decimal(19,3)', ['0.125']],
    ['date', ['14.03.2025', '2025-03-15 00:00:00'], 'date', ['2025-03-14', '2025-03-15']],
    ['string', ['1.0'], 'string', ['1.0']],
    ['null', ['1'], 'bigint', [1]],
  ])('%s with %j is %s', async (established, values, type, expected) => {
    const table = await load(columnOf(values), { established: { v: established } });
    expect([table.types.v, valuesOf(table), table.unread.filter(Boolean)]).toEqual([type, expected, []]);
  });

  test.each([
    ['bigint', 'n/a', /types: \{ "v": string \}/],
    ['bigint', '007', /bigint/],
    ['double', '9007199254740993', /double/],
    ['date', '01/02/2025', /date-format/],
    ['decimal(18,3)', '1,234', /decimal-separator/],
  ])('%s sets %s aside', async (type, value, message) => {
    const table = await load(columnOf([value]), { established: { v: type } });
    expect(table).toMatchObject({ rows: [[1, null]], types: { v: type }, passes: 1 });
    expect(table.unread).toEqual([{ misfits: [{ column: 'v', value, message: expect.stringMatching(message) }] }]);
  });

  test.each(['bigint', 'double'])('a late 1.000 between semicolons is not taken for the %s 1', async (type) => {
    const table = await load(`id;v;w\n${lines('{n};5;2,5\n', 11_000)}0;1.000;2\n`, { established: { v: type } });
    expect(table.rows[0]).toEqual([0, 1000, '2.0']);
  });

  test('say which columns were inferred, and store times with a zone', async () => {
    const options = { established: { a: 'int', c: 'string' }, types: { b: 'uuid' }, storable: true };
    const uuid = 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11';
    expect(await load(`a,b,c,d\n1,${uuid},3,2025-01-01 10:00:00\n`, options)).toMatchObject({
      types: { a: 'int', b: 'string', c: 'string', d: 'timestamptz' },
      rows: [[1, uuid, '3', '2025-01-01T10:00:00Z']],
      inferred: ['d'],
      declared: ['b'],
    });
  });
});

describe('options', () => {
  test('null-values, rename and where apply in that order', async () => {
    const options = { 'null-values': ['NA'], rename: { V: 'qty' }, where: 'qty > 9 OR qty IS NULL' };
    expect(await read('id,v\n1,NA\n2,10\n3,9\n', options)).toMatchObject({
      types: { qty: 'bigint' },
      rows: [
        [1, null],
        [2, 10],
      ],
    });
  });

  test('where keeps the rows that it cannot judge', async () => {
    const options = { established: { qty: 'int', other: 'int' }, where: 'qty > 5' };
    const table = await load('id,qty,other\n1,x,1\n2,1,x\n3\n4,6,x\n', options);
    expect(table.rows.map(([id]) => id)).toEqual([1, 3, 4]);
  });

  test('names are opaque', async () => {
    const names = ['c0', 'ragged', 'file', 't0', 'a.b', "it's", '__proto__', 'x""y'];
    const table = await load(`${names.map((name) => `"${name}"`)}\n1,2,3,4,5,6,7,8\n`, { where: 'c0 = 1' });
    expect(table.rows).toEqual([[1, 2, 3, 4, 5, 6, 7, 8]]);
    await expect(read('id,_Unread\n1,2\n')).rejects.toThrow(/rename/);
    expect((await read('id,_unread\n1,2\n', { rename: { _unread: 'u' } })).rows).toEqual([[1, 2]]);
  });
});

test.each([
  ['3/14/2025 0:05', '2025-03-14T00:05:00Z'],
  ['3/14/2025 9:05:07', '2025-03-14T09:05:07Z'],
  ['3/14/2025 12:05 AM', '2025-03-14T00:05:00Z'],
  ['03/14/2025 12:05:07 PM', '2025-03-14T12:05:07Z'],
  ['14.3.2025 1:05:07 PM', '2025-03-14T13:05:07Z'],
  ['4-MAR-2025', '2025-03-04'],
])('%s is read as %s', async (text, expected) => {
  const { rows } = await load(`id,at\n1,${text}\n`);
  expect(rows[0][1]).toBe(expected);
});
