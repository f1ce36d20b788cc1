import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { twinJobs } from '../support/twin-jobs';
import { openSides } from '../../src/compare/open-sides';
import { checkJobColumns } from '../../src/jobs/fit-source';
import { loadJob } from '../../src/jobs/load-job';
import { check } from '../../src/library/check';
import { compare } from '../../src/library/compare';
import { withEngine } from '../../src/sql/engine';
import { sql } from '../../src/sql/sql';
import { maskingOf } from '../../src/staging/job-masking';
import { jobWith } from '../support/direct-run';
import { erase, tracesOf } from '../support/erasure';
import { folderWith } from '../support/folder';
import { soakCases, soakTest } from '../support/soak';

const PRICE = "cast(replace(price, '$', '') as decimal(10,2))";
const source = (options) => ({ source: { path: 'in.csv', ...options } });

test('a row that fails is withheld with its original value, and its mend is not derived again', async () => {
  const derive = { id: 'upper(trim(id))', price: `${PRICE} + ${PRICE}`, total: 'price * qty' };
  const job = jobWith(source({ derive, drop: ['token'] }));
  await job.run('id,price,qty,token\na ,$1.00,1,hush\nb,$2.00,2,hush\nc,,1,hush\nd,$1.00,1,hush\n');
  const night = await job.run('id,price,qty,token\nA,$1.50,1,hush\nb,on request,3,hush\nc,,1,hush\nd,$1.00,1,hush,x\n');
  expect(night.changes).toMatchObject({ updated: 1, withheld: 2, deleted: 0, unchanged: 1 });
  const [bad] = await job.quarantine();
  expect(JSON.parse(bad._unread).misfits).toMatchObject([
    { column: 'price', value: 'on request' },
    { column: 'total' },
  ]);
  expect(await tracesOf(job.table, ['hush'])).toEqual([]);

  const mend = join(job.folder, 'mend.jsonl');
  writeFileSync(mend, JSON.stringify({ ...bad, price: '5.00' }));
  expect((await job.run(undefined, { mend, asOf: undefined })).changes).toMatchObject({ updated: 1 });
  expect(await job.snapshot()).toMatchObject([
    { id: 'A', price: '3.00', total: '3.00' },
    { id: 'B', price: '5.00', total: '15.00' },
    { id: 'C', price: null, total: null },
    { id: 'D', price: '2.00' },
  ]);
});

soakTest('what is derived from a cell does not depend on the other rows, and a changed derive is named', async () => {
  const derive = { day: "replace(day, '/', '')", qty: 'qty * 2' };
  const job = jobWith(source({ derive }));
  await job.run('id,day,qty\n1,13/04/2025,1\n2,14/04/2025,2\n');
  const night = await job.run('id,day,qty\n1,13/04/2025,1\n2,soon,n/a\n');
  expect(night).toMatchObject({ changes: { unchanged: 1, withheld: 1 }, schemaChanges: [] });
  expect((await job.snapshot())[0]).toMatchObject({ day: '13042025', qty: 2 });

  job.edit(source({ derive: { ...derive, qty: 'qty * 3' } }));
  const changed = await job.run('id,day,qty\n1,13/04/2025,1\n2,14/04/2025,2\n');
  expect(changed.changes.updated).toBe(2);
  expect(changed.warnings.join()).toContain('"derive" has changed for "qty" since version 1');
});

test('a key that cannot be derived is unreadable, so that no delete goes through', async () => {
  const job = jobWith(source({ derive: { id: "cast(replace(ref, '#', '') as int)" }, drop: ['ref'] }));
  await job.run('ref,v\n#1,a\n#2,b\n');
  const night = await job.run('ref,v\n#1,a\n#2?,b\n');
  expect(night.status).not.toBe('committed');
  expect(await job.snapshot()).toHaveLength(2);
});

test('a column that is derived from a sensitive one is masked, also when that one is dropped', async () => {
  const derive = { tail: 'right(card, 4)', code: 'cast(tail as int)', label: "'card'" };
  const job = jobWith({ ...source({ derive, drop: ['card'] }), sensitive: ['card'] });
  expect((await job.run('id,card\n1,4000-1234\n')).status).toBe('committed');
  expect((await maskingOf((await loadJob(job.file)).job)).columns).toEqual(['card', 'tail', 'code']);
});

test('unchanged rows are passed over, whatever a dropped column holds', async () => {
  const derive = { price: PRICE, stamped: 'upper(stamp)' };
  const twins = twinJobs({ ...source({ derive, drop: ['noise'] }), compare: { ignore: ['stamp'] } });
  const night = (noise, changes = {}) => {
    const lines = Array.from({ length: 20 }, (_, id) => `${id},${changes[id] ?? '$1.00,a'},${noise}${id}\n`);
    return `id,price,stamp,noise\n${lines.join('')}`;
  };
  await twins.run(night('x'));
  const second = await twins.run(night('y', { 1: '$2.00,a', 2: '$1.00,b', 3: 'none,a' }));
  expect(second.changes).toMatchObject({ updated: 2, withheld: 1, unchanged: 17 });
  expect(twins.fast.parsed).toEqual([null, 3]);
});

test.each([
  ['derive: { v: upper(nope) }', /job\.yaml:5.*source\.derive\.v: .*no column "nope"/],
  ['drop: [nope]', /job\.yaml:5.*source\.drop: .*"nope"/],
  ...soakCases([
    ['derive: { v: year(id) }', /job\.yaml:5.*source\.derive\.v: /],
    ['derive: { v: frobnicate(id) }', /job\.yaml:5.*not available/],
  ]),
])('validate gives the line of %s', async (setting, message) => {
  const folder = folderWith({
    'in.csv': 'id,v\n1,a\n',
    'job.yaml': `name: t\nkey: [id]\nsource:\n  path: in.csv\n  ${setting}\n`,
  });
  const loaded = await loadJob(join(folder, 'job.yaml'));
  await expect(withEngine({ threads: 1 }, (engine) => checkJobColumns(engine, loaded))).rejects.toThrow(message);
});

test('the library derives before where, and drops after it', async () => {
  const folder = folderWith({ 'a.csv': 'id,price,kind\n1,$1.00,x\n2,free,y\n', 'b.csv': 'id,price\n1,1.0\n' });
  const shaped = { path: join(folder, 'a.csv'), derive: { price: PRICE }, drop: ['kind'] };
  const other = join(folder, 'b.csv');
  expect((await compare({ ...shaped, where: "kind = 'x'" }, other, { key: 'id' })).matches).toBe(true);
  await expect(compare(shaped, other, { key: 'id' })).rejects.toThrow(/derives "price"[^]*"free"/);
  expect((await check(shaped, { checks: [], rows: [] })).result.rows).toMatchObject({ passed: 1, unread: 1 });
});

soakTest('adopt drops what the job drops, and does not derive its values again', async () => {
  const job = jobWith(source({ derive: { qty: 'qty * 2' }, drop: ['token'] }), {
    'old.csv': 'ref,qty,token,_valid_from,_valid_to\n#1,2,hush,2024-01-01,\n',
  });
  const dataset = {
    path: join(job.folder, 'old.csv'),
    derive: { id: 'cast(substr(ref, 2) as bigint)' },
    drop: ['ref'],
  };
  await job.run(undefined, { adopt: { dataset }, asOf: undefined });
  expect((await job.run('id,qty,token\n1,1,hush\n')).changes).toMatchObject({ updated: 0, unchanged: 1 });
  expect(await tracesOf(job.table, ['hush'])).toEqual([]);
});

soakTest('a JSON export may lack what an expression reads', async () => {
  const job = jobWith({
    source: { path: 'in.jsonl', derive: { mail: 'lower(coalesce(work, home))' }, drop: ['work', 'home'] },
  });
  await job.run({ 'in.jsonl': '{"id":1,"work":"A"}\n{"id":2,"home":"B"}\n' });
  const night = await job.run({ 'in.jsonl': '{"id":1,"home":"A"}\n{"id":2,"home":"C"}\n' });
  expect(night.warnings.join()).toContain('has "work", so "mail" is derived from null');
  expect(await job.snapshot()).toMatchObject([{ mail: 'a' }, { mail: 'c' }]);
});

soakTest('an erased derived key stays out, however the export spells it', async () => {
  const job = jobWith(source({ derive: { id: 'upper(trim(id))', price: PRICE } }));
  await job.run('id,price\nada-1 ,hush\nb,$1.00\n');
  await erase(job, { key: 'ADA-1' });
  expect((await job.run('id,price\n Ada-1,hush\nb,$1.00\n')).rows).toMatchObject({ suppressed: 1, quarantined: 0 });
  expect(await tracesOf(job.table, ['hush', 'ADA-1'])).toEqual([]);
});

test('a target and a reference are derived too', async () => {
  const other = { path: 'other.csv', derive: { id: "cast(replace(ref, '#', '') as int)" }, drop: ['ref'] };
  const files = { 'other.csv': 'ref,v\n#1,a\n#2,b\n' };
  const comparison = jobWith({ mode: 'compare', target: other }, files);
  expect((await comparison.run('id,v\n1,a\n2,c\n')).differences.total).toBe(1);
  const checks = [
    {
      check: 'reference-check',
      'check-id': 'known',
      columns: ['id'],
      'reference-dataset': 'other',
    },
  ];
  const job = jobWith({ references: { other }, checks }, files);
  expect((await job.run('id,v\n1,a\n2,b\n3,c\n')).rows).toMatchObject({ accepted: 2, quarantined: 1 });
});

test('a failure in a Parquet file, or in a part that the expression repeats, fails only its row', async () => {
  const path = join(folderWith({}), 'in.parquet');
  await withEngine({ threads: 1 }, (engine) => engine.all(sql`COPY (SELECT unnest(['1', 'x', NULL]) AS v) TO ${path}`));
  const derive = { v: 'cast(v as int) * cast(v as int)' };
  expect((await check({ path, derive }, { checks: [], rows: [] })).result.rows).toMatchObject({ passed: 2, unread: 1 });
});

test('a comparison skips shared lines with drop, and reads them all with derive', async () => {
  const lines = Array.from({ length: 20 }, (_, id) => `${id},word,note\n`).join('');
  const path = join(folderWith({ 'in.csv': `id,v,note\n${lines}` }), 'in.csv');
  const options = { key: ['id'], rules: {}, sizes: { leastBytes: 0, headLines: 3, mostHeadShare: 1 } };
  const skipped = (side) =>
    withEngine({ threads: 1 }, async (engine) => (await openSides(engine, [side, side], options)).identical);
  expect(await skipped({ path, drop: ['note'] })).toBe(17);
  expect(await skipped({ path, derive: { id: 'id % 2' } })).toBe(0);
});
