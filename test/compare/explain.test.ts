import { compareRulesSchema } from '../../src/compare/rules-schema';
import { comparing, sharedEngine } from './support';

const compared = comparing(sharedEngine());

const MONEY = '(100 + i * 7.31)::DECIMAL(12,2)';
const FINE = '(100.0001 + i * 7.3137)::DECIMAL(12,4)';
const FLOAT = '(1 + i)::DOUBLE / 7';
const NAME = "'Name ' || md5(i::VARCHAR)";
const TIME = "TIMESTAMP '2025-03-01 00:00:00.25' + to_seconds(i * 7919)";

async function columnOf(base, other, rules = {}, size = 300) {
  const side = (value) => [`SELECT i, ${value} AS v FROM range(${size}) t(i)`];
  return (await compared(side(base), side(other), { key: ['i'], rules })).result.columns[0];
}

test.each([
  [NAME, `upper(${NAME})`, 'case', 'the values differ only in letter case', '--ignore-case'],
  [NAME, `${NAME} || '  '`, 'spaces', 'the values differ only in the spaces around them', '--ignore-spaces'],
  [
    NAME,
    `upper(${NAME}) || ' '`,
    'case-and-spaces',
    'the values differ only in letter case or the spaces around them',
    '--ignore-case --ignore-spaces',
  ],
  ...[
    ['\u00e9', 'e\u0301', "--known 'v=nfc_normalize({input})'"],
    ['\u1112\u1161\u11ab', '\ud55c', '--ignore v'],
  ].map(([base, other, option]) => [
    `'${base}' || i`,
    `'${other}' || i`,
    'normal-form',
    'the values differ only in their Unicode normal form, such as NFC and NFD',
    option,
  ]),
  ['i', `' ' || i`, 'spaces', 'the values differ only in the spaces around them', '--ignore-spaces'],
  ...[
    ["'0' || i", "i || '.0'", 'numbers', 'decimal(38,18)'],
    ['(i % 2 = 0)::VARCHAR', '(1 - i % 2)::VARCHAR', 'truth values', 'boolean'],
    [`(${TIME})::VARCHAR`, `replace((${TIME})::VARCHAR, ' ', 'T') || 'Z'`, 'times', 'timestamptz'],
  ].map(([base, other, what, type]) => [
    base,
    other,
    'spelling',
    `the column is text, and spells the same ${what} in two ways`,
    `--known 'v=try_cast({input} AS ${type})'`,
  ]),
  [NAME, `left(${NAME}, 20)`, 'truncation', 'compare is cut off after 20 characters', '--ignore v'],
  [`left(${NAME}, 20)`, NAME, 'truncation', 'base is cut off after 20 characters', "--known 'v=left({input}, 20)'"],
  [FINE, `round(${FINE}, 2)`, 'rounding', 'compare is rounded to 2 decimal places', '--abs-tol v=0.005'],
  [`round(${FLOAT}, 3)`, FLOAT, 'rounding', 'base is rounded to 3 decimal places', '--abs-tol v=0.0005'],
  [MONEY, `trunc(${MONEY})`, 'rounding', 'compare is cut off after 0 decimal places', '--abs-tol v=1'],
  [MONEY, `${MONEY} + 1.25`, 'offset', 'compare is base plus 1.25', "--known 'v={input} - 1.25'"],
  [FLOAT, `${FLOAT} - 0.1`, 'offset', 'compare is base minus 0.1', '--abs-tol v=0.1001'],
  [MONEY, `(${MONEY} * 100)::BIGINT`, 'factor', 'compare is base times 100', "--known 'v=round({input} / 100, 2)'"],
  [MONEY, `round(${MONEY} * 1.19, 2)`, 'factor', 'compare is base times 1.19', "--known 'v=round({input} / 1.19, 2)'"],
  [MONEY, `-${MONEY}`, 'factor', 'compare is base times -1', "--known 'v=round({input} / -1, 2)'"],
  [
    TIME,
    `${TIME} + INTERVAL 2 HOUR`,
    'time-shift',
    'compare is 2 hours later than base',
    "--known 'v={input} - INTERVAL 2 HOUR'",
  ],
  [TIME, `${TIME} - to_hours(4 + i % 2)`, 'time-shift', 'compare is 4 or 5 hours earlier than base', '--time-tol v=5h'],
  [
    `(${TIME})::DATE`,
    `(${TIME})::DATE - 1`,
    'offset',
    'compare is 1 day earlier than base',
    "--known 'v={input} + INTERVAL 1 DAY'",
  ],
  [
    `${TIME} + to_microseconds(i)`,
    `date_trunc('second', ${TIME})`,
    'rounding',
    'compare keeps only whole seconds',
    '--time-tol v=1s',
  ],
  [TIME, `(${TIME})::DATE`, 'rounding', 'compare keeps only whole days', '--time-tol v=1d'],
  ['i', 'NULL::BIGINT', 'null', 'compare is null where base has a value', '--ignore v'],
  ['0', 'NULL::BIGINT', 'null', 'compare is null where base has a value', "--known 'v=coalesce({input}, 0)'"],
  [
    'NULL::VARCHAR',
    `'N/A'`,
    'null',
    'base is null where compare has a value',
    String.raw`--known-null 'v=nullif({input}, '\''N/A'\'')'`,
  ],
])('%s against %s is explained by %s, and its rules accept it', async (base, other, cause, description, option) => {
  const { explanation, mismatches } = await columnOf(base, other);
  expect(explanation).toMatchObject({ cause, description, option, mismatches, share: 1 });
  const after = await columnOf(base, other, compareRulesSchema.parse(explanation.rules));
  expect(after?.mismatches ?? 0).toBe(0);
});

test('the share is counted on all the mismatches', async () => {
  const { explanation } = await columnOf(
    NAME,
    `CASE i % 10 WHEN 0 THEN NULL WHEN 1 THEN 'other' ELSE upper(${NAME}) END`,
    {},
    5000,
  );
  expect(explanation).toMatchObject({ cause: 'case', mismatches: 4000, share: 0.8 });
});

test.each([
  ['i', 'i * i + 1000', 300],
  [NAME, `CASE WHEN i % 2 = 0 THEN upper(${NAME}) ELSE 'other' END`, 300],
  [MONEY, `${MONEY} + 3`, 1],
  [TIME, `${TIME} + to_seconds(i + 1)`, 300],
  ['10.00', '10.01', 2],
  ['[i]', '[i + 1]', 10],
])('%s against %s in %i rows has no explanation', async (base, other, size) => {
  const column = await columnOf(base, other, {}, size);
  expect([column.mismatches, column.explanation]).toEqual([size, undefined]);
});
