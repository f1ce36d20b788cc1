// Holds the two shortcuts for JSON against the plain ways: surveying every row, and quoting every number.
import fc from 'fast-check';
import { surveyMembers } from '../../src/datasets/files/json-survey';
import { withEngine } from '../../src/sql/engine';
import { sql } from '../../src/sql/sql';
import { IS_SOAK } from '../support/soak';
import { load } from './reading';

const USUAL = {
  id: ['1', '-20', 'null'],
  name: ['"a"', '"\\": 1, \\"x\\\\"', 'null'],
  price: ['1.50', '2', '1e3'],
  counts: ['[1, 2]', 'null'],
  tags: ['[]', '["a", null]'],
  place: ['{"x":1,"y":[{"z":true}]}', 'null'],
  extra: ['{}', 'null'],
};
const ODD_VALUES = [
  '1',
  '-0',
  '1.5',
  '"1"',
  'true',
  '[1]',
  '{}',
  '{"x":"a"}',
  '{"y":[],"x":2}',
  '9'.repeat(25),
  `[${'1'.repeat(21)}]`,
];

const usualMembers = fc
  .tuple(...Object.entries(USUAL).map(([key, values]) => fc.constantFrom(...values).map((value) => [key, value])))
  .chain((members) => fc.oneof(fc.constant(members), fc.subarray(members)));
const oddMember = fc.tuple(fc.constantFrom(...Object.keys(USUAL), 'ID', 'other'), fc.constantFrom(...ODD_VALUES));
const oddMembers = fc.oneof(
  fc.tuple(usualMembers, oddMember).map(([members, odd]) => [...members, odd]),
  fc.tuple(usualMembers, oddMember).map(([members, odd]) => members.map((each) => (each[0] === odd[0] ? odd : each))),
);
const rowOf = (members) => `{${members.map(([key, value]) => `"${key}": ${value}`).join(', ')}}`;

test('a sample and the rows unlike it have the members, order and faults of all rows', () =>
  withEngine({ threads: 1 }, (engine) => {
    async function surveyed(rows, sampleRows) {
      const objects = sql`(SELECT unnest([${rows}])::JSON AS "json")`;
      const members = await surveyMembers(engine, objects, 'rows', sampleRows).catch(({ message }) => message);
      return JSON.stringify(members).replace(/U?BIGINT|HUGEINT/g, 'INT');
    }
    const first = fc.array(usualMembers, { minLength: 3, maxLength: 3 });
    const later = fc.array(fc.oneof(usualMembers, oddMembers), { minLength: 1, maxLength: 4 });
    return fc.assert(
      fc.asyncProperty(first, later, async (...groups) => {
        const rows = groups.flat().map(rowOf);
        expect(await surveyed(rows, 3)).toBe(await surveyed(rows, Infinity));
      }),
      { seed: 25, numRuns: IS_SOAK ? 5000 : 100 },
    );
  }));

test('a key that first comes far below the sample is a column, and a repeated one is refused', async () => {
  const usual = Array.from({ length: 5000 }, (_, id) => `{"id":${id},"n":1}\n`).join('');
  const { types } = await load(`${usual}{"id":-1,"n":1.25,"late":"x"}`, { format: 'jsonl' });
  expect(types).toEqual({ id: 'bigint', n: 'decimal(18,2)', late: 'string' });
  await expect(load(`${usual}{"id":-1,"n":1,"n":2}`, { format: 'jsonl' })).rejects.toThrow('repeats a key');
});

test.each(['amount', 'amount ', 'a:', 'a,', 'a[', 'a{', 'a\\', 'a"'])(
  'a number after the key %j stays as it is written, and so does text that looks like it',
  async (key) => {
    const texts = [':1.10', 'a":2.20', 'b\\', ', ": 3.30'];
    const number = '0.12345678901234567890';
    const lines = texts.map((text) => `{"text": ${JSON.stringify(text)}, ${JSON.stringify(key)} : ${number}}`);
    const { rows } = await load(lines.join('\n'), { format: 'jsonl', types: 'string' });
    expect(rows.sort()).toEqual(texts.map((text) => [text, number]).sort());
  },
);

test('numbers in a list or a nested object keep their digits', async () => {
  const number = '0.12345678901234567890';
  const inList = await load(`{"a":[${number}]}`, { format: 'jsonl' });
  expect(inList.rows).toEqual([[[number]]]);
  const inObjects = await load(`{"a":[{"b":${number}}]}`, { format: 'jsonl' });
  expect(inObjects.rows).toEqual([[[{ b: number }]]]);
});

test("a last line without an end is read, although DuckDB's buffer ends within it", async () => {
  const line = (id, bytes) => `{"id":${id},"text":"`.padEnd(bytes - '"}\n'.length, 'a') + '"}\n';
  const usual = line(1, 2 ** 20).repeat(31);
  const last = '{"id":3,"text":"last"}';
  const file = usual + line(2, 2 ** 25 - 7 - usual.length - last.length) + last;
  expect((await load(file, { format: 'jsonl' })).rows.at(-1)).toEqual([3, 'last']);
});
