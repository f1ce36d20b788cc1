import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { reconcile } from '../support/cli';
import { startCommitCutter } from '../support/flaky-proxy';
import { folderWith, writeFiles } from '../support/folder';
import { startPostgres } from '../support/postgres';
import { historyText, startTemporal, until } from '../support/temporal';

const folder = folderWith();
let db, temporal;
beforeAll(async () => {
  db = await startPostgres();
  temporal = await startTemporal(folder);
  // Counts every write, so that one made twice shows even where it leaves the same rows.
  await db.query(`CREATE TABLE writes (target text, operation text);
    CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
      AS 'BEGIN INSERT INTO writes VALUES (TG_TABLE_NAME, TG_OP); RETURN NULL; END'`);
});
afterAll(() => Promise.all([db?.stop(), temporal?.stop()]));

const rowsOf = async (query) => (await db.query(`${query} ORDER BY 1`)).map(Object.values);
const writesTo = async (table) => (await rowsOf(`SELECT operation FROM writes WHERE target = '${table}'`)).flat();
const filesUnder = (path) =>
  readdirSync(path, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
const commitsOf = (name) =>
  filesUnder(folder).filter((path) => path.includes(`/${name}/_delta_log/`) && path.endsWith('.json'));
const run = (name, ...flags) => reconcile(folder, ['run', `${name}.json`, '--json', ...flags], { DATABASE: db.url });

/** A job that applies `name.csv` to the table `name`, which holds the rows 1 to 3. The export changes one of each kind. */
async function applying(name, more = {}) {
  await db.query(`CREATE TABLE ${name} (id int PRIMARY KEY, v varchar(5), balance numeric(6,2));
    INSERT INTO ${name} VALUES (1, 'a', 1), (2, 'b', 2), (3, 'c', 3);
    CREATE TRIGGER note AFTER INSERT OR UPDATE OR DELETE ON ${name} FOR EACH ROW EXECUTE FUNCTION note()`);
  const target = { path: '${DATABASE}', table: name, ...more.target };
  writeFiles(folder, {
    [`${name}.json`]: { name, source: `${name}.csv`, key: ['id'], apply: true, ...more, target },
    [`${name}.csv`]: 'id,v,balance\n1,a,1\n2,x,2.5\n4,,4\n',
  });
}
const APPLIED = [
  [1, 'a', '1.00'],
  [2, 'x', '2.50'],
  [4, null, '4.00'],
];

test('records the nights of a table, and keeps its password out of the store and of Temporal', async () => {
  await db.query(`CREATE TABLE people (id uuid, tags text[], seen timestamp, worth numeric);
    INSERT INTO people SELECT md5(n::text)::uuid, ARRAY['t' || n], '2025-01-01 12:00', n FROM generate_series(1, 4) n`);
  writeFiles(folder, { 'people.json': { name: 'people', source: { path: db.url, table: 'people' }, key: ['id'] } });
  expect((await run('people')).json()).toMatchObject({ version: 0, changes: { inserted: 4 } });
  await db.query(`DELETE FROM people WHERE worth = 1; UPDATE people SET worth = 2.0001 WHERE worth = 2`);
  expect((await run('people')).json()).toMatchObject({ version: 1, changes: { updated: 1, deleted: 1, unchanged: 2 } });
  const stored = filesUnder(join(folder, 'warehouse')).map((path) => readFileSync(path, 'latin1'));
  const histories = await historyText(temporal.client, '');
  expect(histories.length).toBeGreaterThan(1);
  expect([...stored, ...histories].join()).not.toContain(db.secret);
});

test('applies each night to the target once, and nothing in a dry run or for a quarantined row', async () => {
  await applying('nightly', { checks: [{ check: 'null-check', 'check-id': 'has-balance', columns: ['balance'] }] });
  const changes = { inserted: 1, updated: 1, deleted: 1, unchanged: 1 };
  expect((await run('nightly', '--dry-run')).json()).toMatchObject({ status: 'planned', changes });
  expect(await writesTo('nightly')).toEqual([]);
  expect((await run('nightly', '--export-id', 'one')).json()).toMatchObject({ changes, recorded: { inserted: 3 } });
  expect((await run('nightly', '--export-id', 'one')).json()).toMatchObject({ status: 'duplicate' });
  expect(await rowsOf('TABLE nightly')).toEqual(APPLIED);
  writeFiles(folder, { 'nightly.csv': 'id,v,balance\n1,z,\n2,x,2.5\n4,d,4\n' });
  expect((await run('nightly')).json()).toMatchObject({ version: 1, changes: { updated: 1, deleted: 0, withheld: 1 } });
  expect(await rowsOf('TABLE nightly')).toEqual(APPLIED.with(2, [4, 'd', '4.00']));
  expect(await writesTo('nightly')).toEqual(['DELETE', 'INSERT', 'UPDATE', 'UPDATE']);
});

test('applies nothing twice when the answer to COMMIT is lost', async () => {
  await applying('unheard');
  const proxy = await startCommitCutter(db.port);
  const env = { DATABASE: db.url.replace(`:${db.port}`, `:${proxy.port}`) };
  const result = await reconcile(folder, ['run', 'unheard.json', '--json'], env).finally(proxy.stop);
  expect(proxy.cuts).toBe(1);
  expect(result.json()).toMatchObject({ version: 0, changes: { inserted: 1, updated: 1, deleted: 1 } });
  expect(await writesTo('unheard')).toEqual(['DELETE', 'INSERT', 'UPDATE']);
  expect(await rowsOf('TABLE unheard')).toEqual(APPLIED);
});

test('computes again when rows have changed since they were read', async () => {
  await applying('moving');
  const other = await db.connect();
  await other.query(`BEGIN; UPDATE moving SET v = 'z' WHERE id = 1; INSERT INTO moving VALUES (4, NULL, 4)`);
  const running = run('moving');
  await until(async () => (await db.query('SELECT FROM pg_locks WHERE NOT granted')).length > 0);
  await other.query('COMMIT').finally(() => other.end());
  expect((await running).json()).toMatchObject({ version: 0, changes: { inserted: 0, updated: 2, deleted: 1 } });
  expect(await rowsOf('TABLE moving')).toEqual(APPLIED);
});

test('a value that the target would round changes neither the target nor the history', async () => {
  await applying('rounding');
  writeFiles(folder, { 'rounding.csv': 'id,v,balance\n1,a,1.005\n' });
  expect(await run('rounding')).toMatchObject({ status: 2, stderr: expect.stringMatching(/"balance".*1\.005/) });
  expect([await writesTo('rounding'), commitsOf('rounding')]).toEqual([[], []]);
});

test('with a wrong password, says what to check and commits nothing', async () => {
  await applying('refused');
  const env = { DATABASE: db.url.replace(db.secret, 'hush-hush') };
  const { status, stdout, stderr } = await reconcile(folder, ['run', 'refused.json'], env);
  expect({ status, stderr }).toEqual({ status: 2, stderr: expect.stringMatching(/authentication failed.*PGPASSWORD/) });
  expect([stdout, stderr, ...(await historyText(temporal.client, ''))].join()).not.toContain('hush');
  expect(commitsOf('refused')).toEqual([]);
});
