import { execFile, execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { isolatedEnv, ROOT } from '../support/cli';
import { folderWith, writeFiles } from '../support/folder';
import { startTemporal } from '../support/temporal';

const run = (cwd, program, ...args) =>
  execFileSync(program, args, { cwd, env: program === 'npm' ? process.env : isolatedEnv(), stdio: 'pipe' }).toString();

function installedFrom(specifier) {
  const folder = folderWith({ 'package.json': { private: true }, 'orders.csv': 'id,v\n1,a\n2,b\n' });
  run(folder, 'npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', specifier);
  const reconcile = (...args) => run(folder, join(folder, 'node_modules/.bin/reconcile'), ...args);
  reconcile('init', 'orders.csv');
  expect(JSON.parse(reconcile('run', 'orders.yaml', '--json'))).toMatchObject({ version: 0, changes: { inserted: 2 } });
  reconcile('examples');
  expect(JSON.parse(reconcile('run', 'examples/customers.yaml', '--json'))).toMatchObject({ version: 0 });
  expect(existsSync(join(folder, 'node_modules/@temporalio/testing'))).toBe(false);
  return folder;
}

test("from a git URL, the package builds itself, runs a night, and lets a host's workflow veto one", async () => {
  const folder = installedFrom(`git+${pathToFileURL(ROOT)}`);
  const schema = /\$schema=(.*)/.exec(readFileSync(join(folder, 'orders.yaml'), 'utf8'))[1];
  expect(JSON.parse(readFileSync(join(folder, schema), 'utf8')).required).toEqual(['name', 'source', 'key']);

  const temporal = await startTemporal(folder);
  const options = { cwd: folder, env: isolatedEnv({ TEMPORAL_ADDRESS: temporal.address }) };
  const example = promisify(execFile)(process.execPath, ['examples/plugin/main.mjs', 'store'], options);
  const { stdout } = await example.finally(temporal.stop);
  expect(stdout).toMatch(/03-02: committed.*\n.*03-04: rejected.*Finance said no\nversions: 0, 1\n/);
});

test('from npm pack, it runs a night, and ESM, CommonJS and TypeScript see the same intended names', () => {
  const packed = folderWith();
  const [{ filename }] = JSON.parse(
    run(ROOT, 'npm', 'pack', '--json', '--ignore-scripts', '--pack-destination', packed),
  );
  const folder = installedFrom(join(packed, filename));

  const names = {
    'temporal-reconcile':
      'InputError changes check clusters compare defineAggregateCheck defineChecks defineRowCheck history quarantine readRows snapshot sql sqlName timeline withoutSecrets',
    'temporal-reconcile/worker': 'ReconcilePlugin reconcileClient',
    'temporal-reconcile/workflows':
      'reconcileActivities reconcileBackfill reconcileCheck reconcileCompare reconcileDataset reconcileExport reconcileRun reconcileVacuum reconcileWith',
  };
  for (const [entry, expected] of Object.entries(names)) {
    const script = `import('${entry}').then((esm) => console.log(Object.keys(require('${entry}')).filter((name) => esm[name]).sort().join(' ')))`;
    expect(run(folder, process.execPath, '-e', script).trim()).toBe(expected);
  }

  const program = `
    import { compare, defineChecks, type RunResult } from 'temporal-reconcile';
    import { ReconcilePlugin } from 'temporal-reconcile/worker';
    import type { reconcileExport } from 'temporal-reconcile/workflows';
    export const plugin = new ReconcilePlugin({ jobs: [{ name: 'orders', source: 'orders.csv', key: ['id'] }] });
    export const equal: Promise<number> = compare('a.csv', 'b.csv', { key: 'id' }).then(({ rows }) => rows.equal);
    export const status: Awaited<ReturnType<typeof reconcileExport>>['status'] = 'committed' satisfies RunResult['status'];
    // @ts-expect-error -- the key is "columns"
    defineChecks([{ check: 'null-check', 'check-id': 'filled', column: 'v' }]);`;
  const connector = readFileSync(join(ROOT, 'test/support/store-connector.ts'), 'utf8');
  const files = {
    'esm.mts': program,
    'cjs.cts': program,
    'connector.mts': connector.replace('../../src/index', 'temporal-reconcile'),
  };
  writeFiles(folder, files);
  const options = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'node20', '--types', 'node'];
  expect(run(folder, join(ROOT, 'node_modules/.bin/tsc'), ...options, ...Object.keys(files))).toBe('');
});
