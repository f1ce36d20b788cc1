import { join } from 'node:path';
import fc from 'fast-check';
import { compareTables } from '../../src/compare/compare-tables';
import { openSides } from '../../src/compare/open-sides';
import { folderWith } from '../support/folder';
import { sharedEngine } from './support';

const shared = sharedEngine();
const sizes = { leastBytes: 0, headLines: 3, mostHeadShare: 1 };

async function outcome(folder, { spec = {}, ...given }, sharedLines) {
  const options = { key: ['id'], rules: {}, ...given };
  const inputs = ['a.csv', 'b.csv'].map((name) => ({ path: join(folder, name), ...spec }));
  try {
    const { tables, identical } = await openSides(shared.engine, inputs, { ...options, sharedLines, sizes });
    const { result } = await compareTables(shared.engine, ...tables, { ...options, identical });
    return { identical, answer: { ...result, warnings: tables.map((table) => table.warnings) } };
  } catch (error) {
    return { identical: 0, answer: { error: error.message } };
  }
}

/** Compares with and without setting shared lines aside, which must agree. */
async function both(a, b, options = {}) {
  const folder = folderWith({ 'a.csv': a, 'b.csv': b });
  const sifted = await outcome(folder, options, true);
  expect(await outcome(folder, options, false)).toEqual({ identical: 0, answer: sifted.answer });
  return { ...sifted.answer, identical: sifted.identical };
}

/** Ten rows, and then the lines that a case adds. */
const file = (header, row, ...lines) =>
  [header, ...Array.from({ length: 10 }, (_, at) => row(at + 1)), ...lines, ''].join('\n');
const amounts = (...lines) => file('id,v', (n) => `${n},${n}.25`, ...lines);

test('sets aside the lines that both files have, and counts them as equal rows', async () => {
  const row = (n) => `"${n}","Oak, ""${n}""",${n}.5,2025-03-0${n % 9 || 9},2025-03-01T10:00:00Z,True,`;
  const lines = (...more) => file('id,name,v,day,at,on,empty', row, ...more).replaceAll('\n', '\r\n');
  const { identical, rows } = await both(
    lines('11,a,1.0,,,,', '12,b,2,,,,'),
    lines('11,a,1,,,,', '12,c,2,,,,', '13,,,,,,x'),
  );
  expect(identical).toBe(7);
  expect(rows).toMatchObject({ base: 12, compare: 13, common: 12, equal: 11, unequal: 1, onlyInCompare: 1 });
});

test.each([
  ['a word', '11,N/A', 'string'],
  ['more places', '11,1.2345', 'decimal(18,4)'],
  ['more digits', '11,123456789012345678.5', 'decimal(38,2)'],
])('%s in a shared line still decides the type', async (_, line, baseType) => {
  expect(await both(amounts(line), amounts(line))).toMatchObject({ identical: 7, columns: [{ baseType }] });
});

test.each([
  ['decimal places', ['11,1.5'], 'decimal(18,1)', 7],
  ['many places after a large number', ['11,999999999', '12,0.1234567891'], 'decimal(38,10)', 0],
  ['places after a very large number', ['11,123456789012345678', '12,1.5'], 'decimal(38,1)', 7],
  ['an infinity', ['11,Infinity'], 'double', 0],
])('a late line among whole numbers still decides the type, with %s', async (_, late, baseType, identical) => {
  const counts = file('id,v', (n) => `${n},${n}`, ...late);
  expect(await both(counts, counts)).toMatchObject({ identical, columns: [{ baseType }] });
});

test('a code among the numbers has every line read, since the column is then compared as text', async () => {
  const coded = amounts('11,02.5');
  expect(await both(coded, coded)).toMatchObject({ identical: 0, columns: [{ baseType: 'string' }] });
});

test('a warning quotes the same values in the same order', async () => {
  const odd = amounts('11,oak', '12,3/4/2024', '13,é', '14,NaN');
  const { warnings } = await both(odd, odd);
  expect(warnings[0]).toEqual([expect.stringContaining('such as "NaN", "3/4/2024", "oak", "é".')]);
});

test('a day that does not exist makes the column text', async () => {
  const days = file('id,d', (n) => `${n},2024-01-${10 + n}`, '11,2023-02-29');
  expect(await both(days, days)).toMatchObject({ identical: 7, columns: [{ baseType: 'string' }] });
});

test.each([
  ['twice in one file', ['9,9.25'], []],
  ['twice in both', ['9,9.25'], ['9,9.25']],
  ['beside another row of its key', [], ['9,1.00']],
  ['beside its key in quotes', ['"9",9.25'], []],
  ['very often', Array(300).fill('9,9.25'), Array(300).fill('9,9.25')],
])('a shared line that occurs %s is a repeated key', async (_, a, b) => {
  const { rows } = await both(amounts(...a), amounts(...b));
  expect([rows.duplicatesInBase, rows.duplicatesInCompare]).toEqual([a.length, b.length]);
});

test('keys that are the same by a rule are repeated keys', async () => {
  const names = file('id,v', (n) => `k${n},1`, ' k9,1', 'NA,1', 'NULL,1');
  expect((await both(names, names, { rules: { ignoreSpaces: true } })).rows.duplicatesInBase).toBe(1);
  expect((await both(names, names, { spec: { 'null-values': ['NA', 'NULL'] } })).rows.duplicatesInBase).toBe(1);
});

test('blank lines are no rows, and a line inside quotes is no record', async () => {
  const texts = (...lines) => file('id,v', (n) => `${n},t`, ...Array(200).fill(','), ...lines);
  expect(await both(texts(), texts())).toMatchObject({ identical: 7, rows: { base: 10 } });
  const { rows } = await both(texts('11,"a', '12,t', 'b"'), texts('11,"a', 'b"', '12,t'));
  expect(rows).toMatchObject({ base: 11, compare: 12, unequal: 1 });
});

test('the same line can be two different dates', async () => {
  const days = (telling) => file('id,d', (n) => `${n},01/02/2025`, `11,${telling}`);
  expect((await both(days('13/01/2025'), days('01/13/2025'))).rows.unequal).toBe(10);
});

describe('a shared line that holds the only value of its kind in one file', () => {
  const withFirst = (text, first) => text.replace(/\n1,.*/, `\n${first}`);

  test.each(['x', '5'])('keeps a column without a name, like %s', async (value) => {
    const a = file('id,v,', (n) => `${n},t,`, `11,t,${value}`);
    expect(await both(a, withFirst(a, `1,t,${value}`))).toMatchObject({
      rows: { unequal: 1 },
      columnsOnlyInCompare: [],
    });
  });

  test('still puts a decimal mark in doubt', async () => {
    const numbers = (last) => file('id,v,w', (n) => `${n},,5`, '11,"1,5",5', last);
    const found = await both(numbers('12,,1.000'), withFirst(numbers('12,,1'), '1,x,5'), {
      spec: { types: { w: 'int' } },
    });
    expect(found.error).toMatch(/a decimal point or a thousands separator/);
  });

  test('still gives its warning', async () => {
    const a = file('id,v', (n) => `${n},`, '11,01/02/2025');
    expect((await both(a, withFirst(a, '1,x'))).warnings[0]).toEqual([
      expect.stringMatching(/day-first or month-first/),
    ]);
  });
});

test('a ragged line is named by its place in the file', async () => {
  const padding = Array.from({ length: 200 }, (_, at) => `${at + 11},1.5`);
  expect((await both(amounts(...padding, '0,1,2'), amounts(...padding, '0,1,2'))).error).toMatch(/a\.csv: Line 212 /);
});

test('any mixture of lines gives the answer of reading every one', async () => {
  const usual = ['7', '1.5', '0.125', 'true', '2024-02-28', '2024-02-28 10:00:00', 'oak', ''];
  const odd = ['1.234', '"1,5"', '1e+400', 'NaN', '-0', '007', '2024-02-29', '3/4/2024', '" "', '\x01', 'a"b', 'é'];
  const cell = fc.constantFrom(...usual, ...odd);
  const added = fc.record({
    id: fc.integer({ min: 9, max: 60 }),
    cells: fc.tuple(cell, cell),
    to: fc.constantFrom('a', 'b', 'ab', 'ab'),
  });
  const files = fc.record({
    values: fc.tuple(fc.constantFrom(...usual), fc.constantFrom(...usual)),
    lines: fc.array(added, { maxLength: 4 }),
    edited: fc.integer({ min: 0, max: 10 }),
    keyPrefix: fc.constantFrom('', 'k'),
    mark: fc.constantFrom(',', ';', '\t'),
    lineEnd: fc.constantFrom('\n', '\r\n'),
    spec: fc.constantFrom({}, { 'null-values': ['NaN', '7'] }, { types: { a: 'string' } }),
    rules: fc.constantFrom({}, { ignoreSpaces: true }, { ignoreCase: true }, { absTol: 1 }, { ignore: ['b'] }),
  });
  let sifted = 0;
  await fc.assert(
    fc.asyncProperty(files, async ({ values, lines, edited, keyPrefix, mark, lineEnd, spec, rules }) => {
      const line = (id, [a, b]) => [a, keyPrefix + id, b].join(mark);
      function text(side) {
        const row = (id) => line(id, side === 'b' && id === edited ? ['', values[1]] : values);
        const more = lines.filter(({ to }) => to.includes(side)).map(({ id, cells }) => line(id, cells));
        return file(['a', 'id', 'b'].join(mark), row, ...more).replaceAll('\n', lineEnd);
      }
      if ((await both(text('a'), text('b'), { spec, rules })).identical > 0) sifted++;
    }),
    { seed: 20261226, numRuns: Number(process.env.PROPERTY_RUNS ?? 5), endOnFailure: true },
  );
  expect(sifted).toBeGreaterThan(2);
});
