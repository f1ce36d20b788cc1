import { InputError } from '../../model/errors';
import { join, raw, sql, type Sql } from '../sql';
import { RLIKE } from './respell';

/** The second argument of these is a regular expression. */
export const PATTERN_FUNCTIONS = [
  RLIKE,
  `!${RLIKE}`,
  'regexp_like',
  'regexp_matches',
  'regexp_extract',
  'regexp_replace',
];

/** These take numbers, and read text as one. */
export const NUMERIC_FUNCTIONS =
  '+ - * / % // mod abs sign ceil ceiling floor trunc round exp pow power sqrt ln log log10 log2'.split(' ');

/** These give one of their arguments, which must therefore be comparable. */
export const CHOOSING_FUNCTIONS = ['nvl', 'nullif', 'greatest', 'least'];

/** Spark cuts the fraction off where DuckDB's cast would round. */
export const wholePart = (value: Sql, verb = sql`CAST`): Sql => sql`trunc(${verb}(${value} AS DECIMAL(38, 18)))`;

export const asText = (value: Sql): Sql => sql`CAST(${value} AS VARCHAR)`;
const asTime = (value: Sql): Sql => sql`CAST(${value} AS TIMESTAMP)`;
const date = (value: Sql): Sql => sql`CAST(${value} AS DATE)`;
const int = (value: Sql): Sql => sql`CAST(${value} AS INTEGER)`;
const same = (value: Sql): Sql => value;

type Form = (...values: Sql[]) => Sql;

/** A function has one form for each number of arguments. A form that declares none takes any number. */
type Entry = [names: string, ...forms: Form[]];

/** Functions that DuckDB has under the same name. Their first argument is converted, as Spark would. */
function alike(names: string, first: (value: Sql) => Sql): Entry[] {
  return names.split(' ').map((name) => [name, (value) => sql`${raw(name)}(${first(value)})`]);
}

/** Functions that mean the same in DuckDB, which also judges their arguments. */
function unchanged(names: string): Entry[] {
  return names.split(' ').map((name) => [name, (...values) => sql`${raw(name)}(${values})`]);
}

const start = (position: Sql): Sql => sql`CASE ${position} WHEN 0 THEN 1 ELSE ${position} END`;
/** Java names a group in a replacement `$1`, and RE2 `\1`. */
const groupsOf = (replacement: Sql): Sql => sql`regexp_replace(${replacement}, '\\$(\\d)', '\\\\\\1', 'g')`;
/** `greatest` passes over a null, so its zero is one that is null when the length is. */
const atLeastZero = (length: Sql): Sql => sql`greatest(${length}, ${length} * 0)`;
const positive = (value: Sql): Sql => sql`CASE WHEN ${value} > 0 THEN ${value} END`;

const OPERATORS: Entry[] = [
  ['+', same, (a, b) => sql`${a} + ${b}`],
  ['-', (a) => sql`- ${a}`, (a, b) => sql`${a} - ${b}`],
  ['!', (a) => sql`NOT ${a}`],
  ['*', (a, b) => sql`${a} * ${b}`],
  ['% mod', (a, b) => sql`${a} % nullif(${b}, 0)`],
  ['//', (a, b) => sql`CAST(trunc(${a} // nullif(${b}, 0)) AS BIGINT)`],
  ['|| concat', (...values) => join(values.map(asText), ' || ')],
  ['~~', (a, b) => sql`${asText(a)} LIKE ${b} ESCAPE '\\'`],
  ['!~~', (a, b) => sql`${asText(a)} NOT LIKE ${b} ESCAPE '\\'`],
  ['~~*', (a, b) => sql`${asText(a)} ILIKE ${b} ESCAPE '\\'`],
  ['!~~*', (a, b) => sql`${asText(a)} NOT ILIKE ${b} ESCAPE '\\'`],
  [`${RLIKE} regexp_like regexp_matches`, (a, b) => sql`regexp_matches(${asText(a)}, ${b})`],
  [`!${RLIKE}`, (a, b) => sql`NOT regexp_matches(${asText(a)}, ${b})`],
  // What the parser makes of ESCAPE and INTERVAL.
  ...unchanged('like_escape not_like_escape ilike_escape not_ilike_escape'),
  ...unchanged('to_years to_months to_weeks to_days to_hours to_minutes to_seconds to_milliseconds'),
];

const NULLS: Entry[] = [
  ['nvl', (a, b) => sql`coalesce(${a}, ${b})`],
  ['nvl2', (a, b, c) => sql`CASE WHEN ${a} IS NULL THEN ${c} ELSE ${b} END`],
  ['isnull', (a) => sql`${a} IS NULL`],
  ['isnotnull', (a) => sql`${a} IS NOT NULL`],
  ['isnan', (a) => sql`coalesce(isnan(CAST(${a} AS DOUBLE)), false)`],
  ...unchanged('nullif greatest least'),
];

const NUMBERS: Entry[] = [
  ...alike('abs sign ceil ceiling floor exp trunc', same),
  ['round', (a) => sql`round(${a})`, (a, digits) => sql`round(${a}, ${int(digits)})`],
  ['pow power', (a, b) => sql`pow(${a}, ${b})`],
  ['sqrt', (a) => sql`CASE WHEN ${a} < 0 THEN 'NaN'::DOUBLE ELSE sqrt(${a}) END`],
  ['ln log', (a) => sql`ln(${positive(a)})`],
  ...alike('log10 log2', positive),
];

const TEXTS: Entry[] = [
  ...alike('length char_length character_length lower lcase upper ucase reverse md5 nfc_normalize', asText),
  ['len', (a) => sql`length(${asText(a)})`],
  ...['trim', 'ltrim', 'rtrim'].map((name): Entry => [name, (a) => sql`${raw(name)}(${asText(a)}, ' ')`]),
  [
    'substring substr',
    (a, from) => sql`substring(${asText(a)}, ${start(from)})`,
    (a, from, length) => sql`substring(${asText(a)}, ${start(from)}, ${atLeastZero(length)})`,
  ],
  ['left', (a, length) => sql`left(${asText(a)}, ${atLeastZero(length)})`],
  ['right', (a, length) => sql`right(${asText(a)}, ${atLeastZero(length)})`],
  ['lpad', (a, length, pad) => sql`lpad(${asText(a)}, ${int(length)}, ${pad})`],
  ['rpad', (a, length, pad) => sql`rpad(${asText(a)}, ${int(length)}, ${pad})`],
  ['replace', (a, b) => sql`replace(${asText(a)}, ${b}, '')`, (a, b, c) => sql`replace(${asText(a)}, ${b}, ${c})`],
  ['instr position', (a, b) => sql`instr(${asText(a)}, ${b})`],
  ['startswith starts_with', (a, b) => sql`starts_with(${asText(a)}, ${b})`],
  ['endswith ends_with', (a, b) => sql`ends_with(${asText(a)}, ${b})`],
  [
    'regexp_extract',
    (a, pattern) => sql`regexp_extract(${asText(a)}, ${pattern}, 1)`,
    (a, pattern, group) => sql`regexp_extract(${asText(a)}, ${pattern}, ${group})`,
  ],
  ['regexp_replace', (a, pattern, by) => sql`regexp_replace(${asText(a)}, ${pattern}, ${groupsOf(by)}, 'g')`],
  ...unchanged('contains concat_ws split_part translate levenshtein array_contains'),
  ['size array_size', (a) => sql`len(${a})`],
];

const TIMES: Entry[] = [
  ...alike('year quarter month day dayofmonth dayofyear weekofyear last_day', date),
  ...alike('hour minute second', asTime),
  ['dayofweek', (a) => sql`dayofweek(${date(a)}) + 1`],
  ['weekday', (a) => sql`isodow(${date(a)}) - 1`],
  ['to_date date', date],
  ['to_timestamp', (a) => asTime(a)],
  ['date_add dateadd', (a, days) => sql`${date(a)} + ${int(days)}`],
  ['date_sub', (a, days) => sql`${date(a)} - ${int(days)}`],
  ['add_months', (a, months) => date(sql`${date(a)} + to_months(${int(months)})`)],
  ['datediff date_diff', (end, begin) => sql`${date(end)} - ${date(begin)}`],
  ['date_trunc', (unit, a) => asTime(sql`date_trunc(${unit}, ${asTime(a)})`)],
  // Spark counts the days of the week from 1.
  ['date_part', (unit, a) => sql`date_part(${unit}, ${asTime(a)}) + (lower(${unit}) IN ('dow', 'dayofweek'))::INTEGER`],
  ...unchanged('make_date'),
];

/** Whether a function takes a date or a time at this place, and so reads text as one. */
export function takesTime(name: string, at: number): boolean {
  if (name === 'make_date' || !TIMES.some(([names]) => names.split(' ').includes(name))) return false;
  return /^date_?diff$/.test(name) || at === (/^date_(trunc|part)$/.test(name) ? 1 : 0);
}

const FUNCTIONS = new Map(
  [...OPERATORS, ...NULLS, ...NUMBERS, ...TEXTS, ...TIMES].flatMap(([names, ...forms]) =>
    names.split(' ').map((name) => [name, forms] as const),
  ),
);

/** A function or operator with the meaning that it has in Spark SQL. None of them sees beyond its arguments. */
export function callFunction(name: string, values: Sql[]): Sql {
  const forms = FUNCTIONS.get(name);
  if (!forms) throw new InputError(`"${name}" is not available. Use one of those in docs/expressions.md.`);
  const form = forms.find(({ length }) => length === values.length || length === 0);
  if (form) return sql`(${form(...values)})`;
  throw new InputError(`"${name}" takes ${forms.map(({ length }) => length).join(' or ')} argument(s) here.`);
}
