// The benchmark's tables. Every row follows from its number, and so do the right answers.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';

export async function query(text) {
  const settings = { autoinstall_known_extensions: 'false', preserve_insertion_order: 'false' };
  const instance = await DuckDBInstance.create(':memory:', settings);
  const connection = await instance.connect();
  const rows = (await connection.runAndReadAll(text)).getRowObjectsJson();
  connection.closeSync();
  instance.closeSync();
  return rows;
}

export const TYPES = {
  id: 'BIGINT',
  holder: 'VARCHAR',
  mail: 'VARCHAR',
  country: 'VARCHAR',
  branch: 'VARCHAR',
  plan: 'VARCHAR',
  balance: 'DECIMAL(12,2)',
  payments: 'INTEGER',
  risk: 'DOUBLE',
  opened: 'DATE',
  used: 'TIMESTAMP',
  open: 'BOOLEAN',
};

const pick = (salt, count) => `(hash(n, ${salt}) % ${count})::BIGINT`;
const accounts = (changed) => `n AS id, 'Account ' || hex(hash(n))[1:13] AS holder,
  'a' || n || '@mailbox' || ${pick(1, 60)} || '.org' AS mail,
  ['NL', 'ES', 'SE', 'PL', 'MX', 'KR', 'AU'][1 + ${pick(2, 7)}] AS country, 'Branch ' || ${pick(3, 1800)} AS branch,
  ['basic', 'plus', 'premium'][1 + (${pick(4, 3)} + (${changed} AND n % 7 = 0)::INT) % 3] AS plan,
  ((${pick(5, 9e6)} + 250 * (${changed})::INT) * 0.01)::DECIMAL(12,2) AS balance, ${pick(6, 900)}::INT AS payments,
  ${pick(7, 1e6)} / 1e6 AS risk, DATE '2012-01-01' + ${pick(8, 4000)}::INT AS opened,
  TIMESTAMP '2024-06-01' + to_seconds(${pick(9, 3e7)}) AS used, ${pick(10, 8)} > 0 AS "open"`;
/** `changes` says in which of the changed rows a column differs. */
const wide = (changes) => (changed) =>
  Array.from({ length: 199 }, (_, at) => {
    const number = `(${pick(at, 1e5)} + (${changed} AND ${changes(at)})::INT)`;
    return `${[number, `${number} / 100`, `'w' || ${number}`][at % 3]} AS c${at}`;
  }).join(', ') + ', n AS id';

const COLUMNS = {
  accounts,
  dense: accounts,
  // In the second night, the column `used` differs in every row.
  stamped: (changed) => accounts(changed).replace(' AS used', ` + to_days(${changed === 'false' ? 0 : 1}) AS used`),
  quoted: (changed) => accounts(changed).replace(`'Branch '`, `'Branch, "No." '`),
  multiline: (changed) => accounts(changed).replace(`'Branch '`, `'Branch' || if(n % 1000 = 999, chr(10), ' ')`),
  wide: wide((at) => `n % 19 = ${at % 19}`),
  'wide-two': wide((at) => ({ 1: 'true', 2: 'n % 7 = 0' })[at] ?? 'false'),
};

/** The second night is in another order. It adds and removes one row in 200, and changes one in 100 or else 99. */
const updated = (kind) => (kind === 'dense' ? 'n % 100 <> 7' : 'n % 100 = 1');

export function expectedChanges(kind, rows) {
  return { inserted: rows / 200, updated: kind === 'dense' ? rows * 0.99 : rows / 100, deleted: rows / 200 };
}

/** Writes night1 and night2, unless they are there. A count of `parts` makes each a folder of that many files. */
export async function nights(root, { kind = 'accounts', rows, format, parts }) {
  const folder = join(root, `${kind}-${rows}-${format}-${parts ?? 1}`);
  if (existsSync(join(folder, '.complete'))) return folder;
  const columns = COLUMNS[kind];
  const later = rows + rows / 200;
  const selects = [
    `SELECT ${columns('false')} FROM range(${rows}) t(n) WHERE true`,
    `SELECT ${columns(updated(kind))} FROM (SELECT range * 2147483647 % ${later} AS n FROM range(${later})) WHERE (n % 200 <> 7 OR n >= ${rows})`,
  ];
  for (const [night, select] of selects.entries()) {
    const stem = join(folder, `night${night + 1}`);
    mkdirSync(parts ? stem : folder, { recursive: true });
    const copies = parts
      ? Array.from(
          { length: parts },
          (_, part) => `COPY (${select} AND n // 64 % ${parts} = ${part}) TO '${stem}/${part}.${format}'`,
        )
      : [`COPY (${select}) TO '${stem}.${format}'`];
    await Promise.all(
      [0, 1].map((lane) => query(['SELECT 1', ...copies.filter((_, at) => at % 2 === lane)].join(';'))),
    );
  }
  writeFileSync(join(folder, '.complete'), '');
  return folder;
}

/** One of up to 40 nights, each of which makes the same number of changes as the second night above. */
export async function writeNightOfSeries(path, rows, night) {
  const changed = `(n < ${rows} AND n % 100 < ${night})`;
  const time = `TIMESTAMP '2025-01-01 12:00' + to_days(CASE WHEN ${changed} THEN n % 100 + 1 ELSE 0 END::INT)`;
  const all = rows + (night * rows) / 200;
  await query(`COPY (SELECT ${accounts(changed)}, ${time} AS changed_at
    FROM (SELECT range * 2147483647 % ${all} AS n FROM range(${all}))
    WHERE n >= ${rows} OR n % 200 NOT BETWEEN 50 AND ${49 + night}) TO '${path}'`);
}

/** A dbt snapshot with four row versions of each key, and an export that equals its current rows. */
export async function writeSnapshot(folder, keys) {
  const start = (at) => `TIMESTAMP '2024-01-01' + to_days((${at}) * 30) + to_microseconds(n)`;
  await query(`COPY (SELECT ${accounts('v % 2 = 0')}, md5(n || '-' || v) AS dbt_scd_id, ${start('v')} AS dbt_valid_from,
      CASE WHEN v < 3 THEN ${start('v + 1')} END AS dbt_valid_to
    FROM (SELECT range % ${keys} AS n, (range // ${keys})::INT AS v FROM range(${4 * keys}))) TO '${folder}/snapshot.parquet';
    COPY (SELECT ${accounts('false')} FROM range(${keys}) t(n)) TO '${folder}/night.parquet'`);
}

const entry = (check, parameters, at) => ({ check: `${check}-check`, 'check-id': `check-${at}`, ...parameters });
const ROW_CHECKS = [
  ['null', { columns: ['id'] }],
  ['regex-match', { column: 'mail', pattern: '^[^@]+@[^@]+$' }],
  ['numeric-min', { columns: ['balance'], 'min-value': 0, inclusive: true }],
  ['is-contained-in', { 'allowed-values': { plan: ['basic', 'plus', 'premium'] } }],
  ['numeric-between', { columns: ['risk'], 'min-value': 0, 'max-value': 1, inclusive: [true, true] }],
  ['string-length-between', { column: 'country', 'min-length': 2, 'max-length': 2 }],
  ...['holder', 'mail', 'country', 'branch', 'open'].map((name) => ['null', { columns: [name] }]),
  ['string-min-length', { column: 'holder', 'min-length': 3 }],
  ['string-max-length', { column: 'mail', 'max-length': 80 }],
  ['is-not-contained-in', { 'forbidden-values': { country: ['XX', 'ZZ'] } }],
  ['numeric-max', { columns: ['payments'], 'max-value': 1000 }],
  ['date-min', { columns: ['opened'], 'min-value': '2000-01-01' }],
  ['date-max', { columns: ['opened'], 'max-value': '2030-01-01' }],
  ['timestamp-between', { columns: ['used'], 'min-value': '2020-01-01', 'max-value': '2030-01-01' }],
  ['column-less-than', { column: 'opened', limit: 'used' }],
  ['expression', { expression: 'payments >= 0 or not open' }],
];
export const TWENTY_CHECKS = ROW_CHECKS.map(([check, parameters], at) => entry(check, parameters, at));
export const NIGHT_CHECKS = [...TWENTY_CHECKS.slice(0, 6), entry('unique-rows', { 'subset-columns': ['id'] }, 6)];
