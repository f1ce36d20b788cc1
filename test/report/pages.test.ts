import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { reconcile } from '../support/cli';
import { jobWith } from '../support/direct-run';
import { folderWith } from '../support/folder';

const textOf = (path) =>
  readFileSync(path, 'utf8')
    .replace(/<style>.*<\/style>/s, '')
    .replace(/(<[^>]*>|\s)+/g, ' ');
const csv = (count, line) => `id,v,secret\n${Array.from({ length: count }, (_, n) => `${n},${line(n)}\n`).join('')}`;

test("a run's page explains its changes, stays small and shows no sensitive value", async () => {
  const checks = [{ check: 'numeric-min-check', 'check-id': 'low', columns: ['secret'], 'min-value': 0 }];
  const job = jobWith({ sensitive: ['secret'], checks });
  await job.run(csv(5000, (n) => `${n},777001`));
  const result = await job.run(`${csv(5000, (n) => `${n + 3},777002`)}-1,1,-777003\n-2,1,x777004\n-3,777005\n`);
  const text = textOf(result.files.report);
  expect(result.warnings).toEqual([]);
  expect(text).toContain('Committed version 1, with 3 rows in quarantine');
  expect(text).toContain('v 5,000 the new value is the old value plus 3 (2,000 of the first 2,000)');
  expect(text).toContain('secret 5,000 the new value is the old value plus a constant');
  expect(text).toContain('Updated the first 10 of 5,000');
  expect(text).not.toContain('77700');
  expect(readFileSync(result.files.report).length).toBeLessThan(20_000);

  const found = await reconcile(job.folder, ['report', 'job.json', '--out', 'copy.html']);
  expect(found.stdout).toBe('copy.html\n');
  expect(textOf(join(job.folder, 'copy.html'))).toBe(text);
  expect((await reconcile(job.folder, ['report', 'job.json', '--version', '0'])).stdout).not.toContain(result.runId);
});

test("a wide table's page shows the columns that changed, explains them, and counts the rest", async () => {
  const names = Array.from({ length: 60 }, (_, at) => `c${at}`);
  const night = (ids, valueOf) => [['id', ...names], ...ids.map((n) => [n, ...names.map(valueOf(n))])].join('\n');
  const ids = Array.from({ length: 30 }, (_, n) => n);
  const job = jobWith({});
  await job.run(night(ids, () => () => 100));
  // c58 changes only below the rows that are shown.
  const changed = (n) => (name) => (name === 'c59' ? 107 : name === 'c58' && n > 20 ? 103 : 100);
  const result = await job.run(night([...ids, 30], changed));
  const text = textOf(result.files.report);
  expect(result.warnings).toEqual([]);
  expect(text).toContain('c58 9 the new value is the old value plus 3');
  expect(text).toContain('id c59 c0 c1 c2 c3 c4 c5 c6 c7 c8 c9 c10 0 100 107 100');
  expect(text.match(/Not shown: 48 more columns/g)).toHaveLength(2);
});

test('compare and check write pages, but not over what they read', async () => {
  const folder = folderWith({
    'a.csv': csv(5, () => 'a,777001'),
    'b.csv': csv(4, () => 'A,777002'),
    'checks.json': [{ check: 'numeric-max-check', 'check-id': 'high', columns: ['secret'], 'max-value': 5 }],
  });
  const [compared, checked, refused] = await Promise.all([
    reconcile(folder, ['compare', 'a.csv', 'b.csv', '-k', 'id', '--sensitive', 'secret', '--html', 'out/compare.html']),
    reconcile(folder, ['check', 'a.csv', '--checks', 'checks.json', '--sensitive', 'secret', '--html', 'check.html']),
    reconcile(folder, ['compare', 'a.csv', 'b.csv', '--html', './b.csv']),
  ]);
  expect([compared.status, checked.status, refused.status]).toEqual([1, 1, 2]);
  const [comparison, checks] = ['out/compare.html', 'check.html'].map((name) => textOf(join(folder, name)));
  expect(comparison).toContain('The datasets differ 4 unequal rows 1 row only in base');
  expect(comparison).toContain('To accept: --ignore-case');
  expect(checks).toContain('Failed high failed for 5 rows');
  expect(comparison + checks).not.toContain('77700');
});

test("a sensitive column stays masked as a cluster's id, under the target's name, and once it is renamed", async () => {
  const checks = [
    { check: 'numeric-max-check', 'check-id': 'high', columns: ['secret'], 'max-value': 5, severity: 'warning' },
  ];
  const settings = {
    target: 'old.csv',
    compare: { map: { theirs: 'secret' } },
    sensitive: ['theirs'],
    cluster: { id: 'secret' },
  };
  const job = jobWith({ ...settings, checks }, { 'old.csv': 'id,v,theirs\n0,a,777001\n' });
  const first = await job.run(csv(2, () => 'a,777002'));
  job.edit({ checks: [] });
  const renamed = await job.run('id,v,hidden\n0,a,777003\n');
  expect(first.warnings).toEqual([]);
  expect(textOf(renamed.files.report)).toContain('Updated');
  expect(textOf(first.files.report) + textOf(renamed.files.report)).not.toContain('77700');
});
