import { bindExpression } from '../../src/sql/expression';
import { sql } from '../../src/sql/sql';
import { sharedEngine, table } from '../compare/support';

const shared = sharedEngine();
const ROW = {
  n: '5::BIGINT',
  i: '100000',
  price: '1500.5::DECIMAL(18,6)',
  t: `'1.5'`,
  s: `'abc'`,
  d: `DATE '2025-03-01'`,
  td: `'2025-03-02 10:00:00+02'`,
  nothing: 'NULL::INTEGER',
  st: `{'x': 1}`,
  '"end"': '3',
  div: '7',
  '"unit cost"': '2',
  '"a.b"': '9',
};
let data;
beforeAll(async () => {
  data = await table(shared.engine, Object.keys(ROW).join(), Object.values(ROW).join());
});

async function valueOf(text, options = {}) {
  const { value } = await bindExpression(shared.engine, text, data.columns, 'The limit', options);
  return (await shared.engine.one(sql`SELECT CAST(${value} AS VARCHAR) AS v FROM ${data.rows}`)).v;
}

test.each([
  ['N + `unit cost` + "unit cost" + a.b + st.x', '19'],
  ['CASE WHEN end > 1 THEN end ELSE 0 END', '3'],
  ['div div 2', '3'],
  ['n - -1 -- a remark; with signs )', '6'],
  ['n!=-1 AND !(n == 4) AND NOT n <=> nothing', 'true'],
  ['n / 2', '2.5'],
  ['1.10 / 10 = 0.11', 'true'],
  ['coalesce(n / 0, n % 0, price / 0)', null],
  ['price * price', '2251500.250000000000'],
  ['i * i', '10000000000'],
  ['9007199254740993 - 9007199254740992', '1'],
  ['cast(t AS int)', '1'],
  ['try_cast(s AS int)', null],
  ["t = 2 OR n = '4.6'", 'false'],
  ['t * 2 = 3 AND t BETWEEN 1 AND 2 AND t IN (1.5)', 'true'],
  [`n <> 'N/A' AND n IN ('5', 'x')`, 'true'],
  ['td > d', 'true'],
  ['hour(td)', '8'],
  ['d + n', '2025-03-06'],
  ['d + INTERVAL 2 HOURS', '2025-03-01 02:00:00'],
  [`datediff(d, '2025-02-27')`, '2'],
  ['dayofweek(d)', '7'],
  [`add_months('2025-01-31', 1)`, '2025-02-28'],
  ['concat(s, nothing)', null],
  [`substring(s, 0, 2) || left(s, -1) || trim(' x ')`, 'abx'],
  [`s RLIKE '^a' AND s NOT RLIKE 'z' AND s LIKE 'a_c' AND s NOT LIKE 'a\\_c'`, 'true'],
  [`regexp_replace('abab', '(a)(b)', '$2$1')`, 'baba'],
  [`regexp_extract(s, 'a(.)')`, 'b'],
  [`if(isnull(nothing), nvl(nothing, 1), 2)`, '1'],
  [`'select; it''s'`, "select; it's"],
])('%s is %s', async (text, expected) => {
  expect(await valueOf(text)).toBe(expected);
});

test("Spark's quotes are read on request, but never where a column could be meant", async () => {
  expect(await valueOf(String.raw`concat("x", 'it\'s', r'\d')`, { sparkQuotes: true })).toBe(String.raw`xit's\d`);
  await expect(valueOf('"unit cost"', { sparkQuotes: true })).rejects.toThrow('could be text or a column');
});

test('the clock is the as-of time, and is refused without one', async () => {
  const options = { asOf: '2025-03-14T23:30:00.000Z' };
  expect(await valueOf(`current_date || ' ' || now()`, options)).toBe('2025-03-14 2025-03-14 23:30:00');
  await expect(valueOf('current_date')).rejects.toThrow('would change with the clock');
});

test.each([
  ['1; DROP TABLE __table1', 'Write one expression'],
  ['1) FROM __table1 WHERE (1', 'closes a bracket'],
  ['1 /* ( */ ) UNION (VALUES (1)', 'closes a bracket'],
  ['(SELECT max(n) FROM __table1)', 'cannot hold a query'],
  ['n IN (FROM __table1)', 'not valid SQL'],
  [`n IN (FROM 'rows.csv')`, 'not allowed (subquery)'],
  [`EXISTS (FROM 'rows.csv')`, 'not allowed (subquery)'],
  ['__table1.n', 'There is no column'],
  [`read_text('rows.csv')`, '"read_text" is not available'],
  [`query('FROM __table1')`, '"query" is not available'],
  [`current_setting('temp_directory')`, 'is not available'],
  ['random()', 'is not available'],
  ['sum(n)', 'is not available'],
  ['sum(n) OVER ()', 'not allowed (window)'],
  [`COLUMNS('n')`, 'not allowed (star)'],
  ['n > ?', 'not allowed (parameter)'],
  [`$$'$$`, 'Write one expression'],
  [`'open`, 'is never closed'],
  ['', 'It is empty'],
  [`n > '1,5'`, 'is used as a number'],
  ['s RLIKE s', 'must be written as text'],
  ['quantity', 'The columns are: "n", "i"'],
])('%j is refused', async (text, reason) => {
  const refusal = { name: 'InputError', message: expect.stringContaining(reason) };
  await expect(valueOf(text)).rejects.toMatchObject(refusal);
});

test('a condition must be true or false', async () => {
  await expect(valueOf('n + 1', { condition: true })).rejects.toThrow('It is not true or false');
});
