import { cpSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { changes, differences, history, quarantine, snapshot, sql, timeline } from '../../src';
import { jsonRows } from '../../src/datasets/json-rows';
import { queryView } from '../../src/history/query/query';
import { MASK } from '../../src/model/text';
import { withEngine } from '../../src/sql/engine';
import { bindQuery, lockToViews } from '../../src/sql/query/locked-query';
import { readParquet } from '../../src/sql/parquet';
import { sql as statement } from '../../src/sql/sql';
import { reconcile } from '../../workflows/reconcile-steps';
import { reconcile as command } from '../support/cli';
import { shopWith } from '../support/direct-group';
import { jobWith } from '../support/direct-run';
import { folderWith, writeFiles } from '../support/folder';
import { shopExport } from '../support/shop';
import { soakTest } from '../support/soak';

function ask(jobs, query, options = {}) {
  return withEngine({ threads: 1 }, async (engine) => {
    const { table, orderBy } = await queryView(engine, [jobs].flat(), { query, ...options });
    return jsonRows(engine, table, { limit: 10_000, orderBy });
  });
}

const dataFiles = (table) =>
  readdirSync(table, { recursive: true })
    .filter((path) => /^_is_current.*\.parquet$/.test(path))
    .map((path) => join(table, path));

let job;
beforeAll(async () => {
  job = jobWith({ sensitive: ['email', 'pay'], 'deletion-vectors': true, partitions: 2 });
  await job.run('id,tier,email,pay\n1,a,ann@secret,7001\n2,b,bob@secret,7002\n3,b,cy@secret,7003\n6,c,,7005\n');
  await job.run('id,tier,email,pay\n1,x,new@secret,7001\n2,b,bob@secret,7002\n4,b,di@secret,secret\n6,c,,7005\n');
});

describe('the views', () => {
  test('are what the commands give, now and at a version', async () => {
    expect(await ask(job.file, 'from t order by id')).toEqual(await job.snapshot());
    expect(await ask(job.file, 'from t_history order by id, _valid_from')).toEqual(await job.timeline());
    expect(await ask(job.file, 'from t_changes order by _version, id')).toEqual(await job.feed());
    expect(await ask(job.file, 'from T_Quarantine; -- the end')).toEqual(await job.quarantine());
    expect(await ask(job.table, 'select version, as_of, quarantined from t_runs order by 1 desc')).toEqual([
      { version: 1, as_of: '2025-01-02T00:00:00Z', quarantined: 1 },
      { version: 0, as_of: '2025-01-01T00:00:00Z', quarantined: 0 },
    ]);
    const counts = `select (select count(*) from t) as t, (select count(*) from t_history) as history,
      (select count(*) from t_changes) as changes, (select count(*) from t_quarantine) as bad`;
    expect(await ask(job.file, counts, { version: 0 })).toEqual([{ t: 4, history: 4, changes: 4, bad: 0 }]);
    expect(await ask(job.file, counts, { asOf: '2025-01-01T12:00' })).toEqual([
      { t: 4, history: 5, changes: 6, bad: 1 },
    ]);
  });

  test('an option that changes nothing, or could mean two things, is an error', async () => {
    await expect(ask(job.file, 'from t_history', { asOf: '2025-01-01' })).rejects.toThrow('as-of changes none');
    await expect(ask([job.file, job.file], 'from t', { version: 0 })).rejects.toThrow('its own versions');
    await expect(ask([job.file, job.file], 'from t')).rejects.toThrow('Two of the jobs have a view "t"');
  });

  test('only the named views and the files of the named keys are read, under any path', async () => {
    const folder = join(folderWith({}), "[it's] old");
    cpSync(job.folder, folder, { recursive: true });
    const file = join(folder, 'job.json');
    const query = 'select tier from t_history h where h.id = 1 and true order by _valid_from';
    const spare = [];
    for (const path of dataFiles(join(folder, 'warehouse/t'))) {
      const holdsKey = await withEngine({}, (engine) => engine.count(sql`${readParquet([path])} WHERE id = 1`));
      if (!holdsKey && path.includes('_is_current=true')) spare.push(path);
    }
    rmSync(spare[0]);
    expect(await ask(file, query)).toEqual([{ tier: 'a' }, { tier: 'x' }]);
    expect(await ask(file, 'select count(*) as n from t_runs')).toEqual([{ n: 2 }]);
    await expect(ask(file, 'from t_history')).rejects.toThrow('is missing');
  });

  test('a filter that does not pin the key loses no rows', async () => {
    const ids = async (query) => (await ask(job.file, `select id from (${query}) order by id`)).map(({ id }) => id);
    expect(await ids('from t where id in (1, 2, 6)')).toEqual([1, 2, 6]);
    expect(await ids("from t where id = 1 or tier <> 'x'")).toEqual([1, 2, 6]);
    expect(await ids('from t where id = 1 union from t')).toEqual([1, 2, 6]);
    expect(await ids("from t where id in ('01', '02', '06')")).toEqual([1, 2, 6]);
    expect(await ids('from t_changes where id = 3')).toEqual([3, 3]);
  });

  soakTest('the files of one key give its whole story, with late exports and overwritten columns', async () => {
    const busy = jobWith({ key: ['id', 'k'], partitions: 4, overwrite: ['seen'], 'out-of-order': 'accept' });
    const ids = Array.from({ length: 12 }, (_, id) => id);
    for (const day of [1, 3, 5, 2, 4, 6]) {
      const rows = ids
        .filter((id) => (id + day) % 7)
        .map((id) => `${id},a b,${Math.floor(day / (1 + (id % 3)))},${day}`);
      await busy.run(['id,k,v,seen', ...rows].join('\n'), { asOf: `2025-01-0${day}` });
    }
    for (const view of ['t', 't_history', 't_changes']) {
      for (const point of [{}, { version: 3 }]) {
        const all = await ask(busy.file, `from ${view} order by all`, point);
        for (const id of ids) {
          const found = await ask(busy.file, `from ${view} where id = ${id} and 'a b' = k order by all`, point);
          expect(found).toEqual(all.filter((row) => row.id === id));
        }
      }
    }
  });

  test('any type and any name comes back, in the order of the query', async () => {
    const query = `select 5 - range as rowid, (2::hugeint ** 0)::hugeint << 100 as rowid, (1, 'a') as pair,
      'b'::enum('a', 'b') as choice, null as nothing, 1e999 as far from range(2) order by range`;
    const rest = {
      rowid_1: '1267650600228229401496703205376',
      pair: '(1, a)',
      choice: 'b',
      nothing: null,
      far: 'Infinity',
    };
    expect(await ask(job.file, query)).toEqual([5, 4].map((rowid) => ({ rowid, ...rest })));
    const recursive =
      'with recursive n as (select 1 as i union all select i + 1 from n where i < 3) select sum(i) as s from n';
    expect(await ask(job.file, recursive)).toEqual([{ s: 6 }]);
  });

  soakTest('a group is read at one of its versions, though a job is ahead', async () => {
    const shop = shopWith();
    await shop.run(shopExport([1, 2]));
    await shop.run(shopExport([1, 2, 3]));
    writeFiles(shop.folder, shopExport([1, 2, 3, 4]));
    const request = { job: 'customers', runId: 'alone', asOf: '2025-02-01' };
    await shop.withSteps('customers', (steps) => reconcile(steps, request, { prepared() {} }));
    const query =
      'select count(*) as customers, count(o.no) as orders from customers c left join orders o on customer = c.id';
    expect(await ask(shop.file('shop'), query)).toEqual([{ customers: 3, orders: 3 }]);
    expect(await ask(shop.file('shop'), query, { version: 0 })).toEqual([{ customers: 2, orders: 2 }]);
    expect(await ask([shop.file('customers'), shop.file('orders')], query)).toEqual([{ customers: 4, orders: 3 }]);
    expect(await ask(shop.file('shop'), 'select count(*) as n from shop_runs')).toEqual([{ n: 2 }]);
  });

  test('a comparison job has its differences and its comparisons', async () => {
    const compared = jobWith(
      { mode: 'compare', target: 'old.csv', sensitive: ['pay'] },
      { 'old.csv': 'id,v,pay\n1,a,x\n' },
    );
    await compared.run('id,v,pay\n1,b,secret\n');
    expect(await ask(compared.file, 'from t_differences order by _column')).toEqual(await compared.differences());
    const shown = (query) => ask(compared.file, query, { masked: true });
    expect(await shown('from t_differences order by _column')).toMatchObject([{ _source: MASK }, { _source: 'b' }]);
    await expect(shown('from t_differences where _source <> _target')).rejects.toThrow('depends on a sensitive');
    await expect(shown('summarize t_differences')).rejects.toThrow('depends on a sensitive');
    expect(await shown("select max(columns('_sou')) as most from t_differences")).toEqual([{ most: MASK }]);
    expect((await differences(compared.file, { where: "_column = 'v'" })).numRows).toBe(1);
    expect(await ask(compared.file, 'select total from t_comparisons')).toEqual([{ total: 1 }]);
  });
});

describe('a query cannot', () => {
  test.each([
    ['select 1; select 2', 'Give one query'],
    ['select id as _reconcile_row from t', 'is reserved'],
    ["copy t to 'FOLDER/out.csv'", 'may only read'],
    ['set lock_configuration = false', 'may only read'],
    ["from 'DATA'", 'There is no view'],
    ["select (select max(email) from read_parquet('DATA')) from t", 'cannot use read_parquet'],
    ["from read_text('FOLDER/job.json')", 'cannot use read_text'],
    ["from query('from t')", 'cannot use query'],
    ['from (with "DATA" as (select 1) select 1), "DATA"', 'There is no view'],
    ['with "DATA" as (from "DATA") select 1', 'There is no view'],
    ['with recursive "DATA" as (from "DATA" union from "DATA") from "DATA"', 'There is no view'],
    ['from t, __table1', 'There is no view'],
    ['from information_schema.views', 'only the views'],
    ["describe 'DATA'", 'There is no view'],
    ["select json_serialize_plan('from t')", 'cannot use json_serialize_plan'],
  ])('%s', async (query, message) => {
    const text = query.replaceAll('FOLDER', job.folder).replaceAll('DATA', dataFiles(job.table)[0]);
    await expect(ask(job.file, text)).rejects.toThrow(message);
  });

  test('pass the locks, even if it were not parsed first, and no later engine is locked', async () => {
    const [allowed, other] = dataFiles(job.table);
    await withEngine({}, async (engine) => {
      const view = { columns: [{ name: 'id' }], rows: readParquet([allowed]) };
      await lockToViews(engine, new Map([['v', view]]), engine.scratchPath());
      expect((await bindQuery(engine, 'from v')).columns).toHaveLength(1);
      await expect(bindQuery(engine, `from '${other}'`)).rejects.toThrow('Permission Error');
      await expect(engine.run(sql`COPY v TO ${join(job.folder, 'out.csv')}`)).rejects.toThrow('Permission Error');
      await expect(engine.run(sql`SET memory_limit = '1TB'`)).rejects.toThrow('locked');
    });
    expect(await withEngine({}, (engine) => engine.count(readParquet([other])))).toBeGreaterThan(0);
  });
});

describe('on a terminal', () => {
  const shown = (query) => ask(job.file, query, { masked: true });

  test('what is computed from a sensitive column is masked, and the rest is right', async () => {
    expect(
      await shown('select *, upper(email) as a, email::int as b, t as c, pay is null as d from t where id = 1'),
    ).toEqual([{ id: 1, tier: 'x', email: MASK, pay: MASK, a: MASK, b: MASK, c: MASK, d: MASK }]);
    expect(await shown('select count(*) as n, sum(pay) as pay, count(distinct email) as people from t')).toEqual([
      { n: 3, pay: MASK, people: MASK },
    ]);
    expect(await shown("select _before.tier as was from t_changes where _before.tier = 'a'")).toEqual([{ was: 'a' }]);
    expect(await shown('with x as (from t) select count(*) as n from x a join x b using (tier)')).toEqual([{ n: 3 }]);
    for (const view of ['t_history', 't_changes', 't_quarantine']) {
      const rows = await shown(`from ${view}`);
      expect(rows.length).toBeGreaterThan(0);
      expect(JSON.stringify(rows)).not.toMatch(/secret|"pay":"?7/);
    }
  });

  test.each([
    "select id from t where email like 'n%'",
    'select id from t where email is null',
    'select count(*) from t where pay > 7001',
    'select id from t order by pay',
    'select count(*) from t group by email',
    'select count(*) from t a join t b using (email)',
    "select id from t_changes where _before.email = 'ann@secret'",
    "from (select _before.* from t_changes) where columns('mail') = 'ann@secret'",
    "from (select _before.* from t_changes) where #3 = 'ann@secret'",
    "from (select _before.* from t_changes) d(a, b, c) where c = 'ann@secret'",
    "with d(a, b, c) as (select _before.* from t_changes) from d where c = 'ann@secret'",
    'select count(*) from (select _before.* from t_changes) d group by d',
    'select count(*) from (select distinct _before.* from t_changes)',
    'select _before.* from t_changes order by 3',
  ])('rows that a sensitive column picks are refused: %s', async (query) => {
    await expect(shown(query)).rejects.toThrow('depends on a sensitive column');
  });

  test('an export has the values, and its errors do not', async () => {
    expect(await ask(job.file, "select sum(pay) as pay from t where email like '%@%'")).toEqual([{ pay: 14003 }]);
    const { message } = await ask(job.file, 'select email::int from t').catch((error) => error);
    expect(message).toMatch(/^The query failed on a row \(Conversion Error\)/);
    expect(message).not.toContain('secret');
  });
});

test('the commands mask a table, and filter by --where', async () => {
  const run = (...args) => command(job.folder, [args[0], 'job.json', ...args.slice(1)]);
  const [table, exported, filtered, versions, refused, failed] = await Promise.all([
    run('sql', '--query', 'select id, upper(email) as email from t where id = 1'),
    run('sql', '--query', 'select email from t where id = 1', '--format', 'csv'),
    run('feed', '--where', "_before.tier = 'a'", '--columns', 'id', '--format', 'jsonl'),
    run('history', '--where', 'deleted > 0', '--json'),
    run('changes', '--where', "_before.email like 'a%'"),
    run('snapshot', '--where', 'cast(email as int) > 0', '--format', 'csv'),
  ]);
  expect(table.stdout).toContain(`1  ${MASK}\n1 row`);
  expect(exported.stdout).toBe('email\nnew@secret\n');
  expect(filtered.rows()).toMatchObject([{ id: 1, _version: 1 }]);
  expect(versions.json()).toMatchObject({ rows: [{ version: 1 }] });
  expect(refused).toMatchObject({ status: 2, stdout: '', stderr: expect.stringContaining('depends on a sensitive') });
  expect(failed.stderr).toMatch(/^error: where failed on a row(?!.*secret)/);
});

test('the library runs a query, whole or in batches, and filters by where', async () => {
  const ids = (table) => [...table].map(({ id }) => Number(id));
  expect(ids(await sql(job.file, 'from t order by pay desc', { version: 0 }))).toEqual([6, 3, 2, 1]);
  const batched = [];
  for await (const batch of sql.batches([job.file], 'select range as id from range(3000) order by 1 desc')) {
    batched.push(...ids(batch));
  }
  expect(batched).toEqual(Array.from({ length: 3000 }, (_, at) => 2999 - at));
  await expect(sql(job.file, 'from t', { as_of: '2025-01-01' })).rejects.toThrow('as_of');

  expect(ids(await snapshot(job.file, { where: 'pay > 7001', columns: ['id'] }))).toEqual([2, 6]);
  expect(ids(await changes(job.file, { where: "_etl_flag = 'D'" }))).toEqual([3]);
  expect(ids(await timeline(job.file, { where: 'not _is_current' }))).toEqual([1, 3]);
  expect(ids(await quarantine(job.file, { where: 'id <> 4' }))).toEqual([]);
  expect((await history(job.file, { where: 'version = 1' })).numRows).toBe(1);
});

test("one row's -0.0 does not give its sign to the zeros of the others", async () => {
  const query = `SELECT if(range = 0, '-0', '0')::DOUBLE AS zero FROM range(3)`;
  const zeros = await withEngine({ threads: 1 }, async (engine) => {
    const { table } = await queryView(engine, [job.file], { query });
    return engine.all(statement`SELECT zero::VARCHAR AS zero FROM ${table.rows}`);
  });
  expect(zeros).toEqual(Array(3).fill({ zero: '0.0' }));
});
