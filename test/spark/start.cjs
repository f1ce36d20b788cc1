const { spawn } = require('node:child_process');
const { once } = require('node:events');
const { mkdtempSync, openSync, readFileSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { toolFolder } = require('../../scripts/tools.cjs');

module.exports = async function start() {
  const release = (process.env.SPARK_RELEASE ??= '3');
  if (!['3', '4'].includes(release)) throw new Error('SPARK_RELEASE is 3 or 4.');
  const installed = await toolFolder(`spark${release}`);
  const folder = (process.env.SPARK_TEST_FOLDER = mkdtempSync(join(tmpdir(), 'reconcile-spark-')));
  // Without the caller's own Spark and its settings, which could name a cluster.
  const kept = Object.entries(process.env).filter(([name]) => !/^(SPARK|PYSPARK|HADOOP|YARN)_/.test(name));
  const env = {
    ...Object.fromEntries(kept),
    PYTHONPATH: installed,
    SPARK_HOME: join(installed, 'deps'),
    SPARK_LOCAL_IP: '127.0.0.1',
    TZ: 'UTC',
  };
  const log = join(folder, 'log');
  const server = spawn('python3', [join(__dirname, 'server.py'), folder, join(installed, 'ivy')], {
    cwd: folder,
    env,
    stdio: ['pipe', 'pipe', openSync(log, 'a')],
  });
  const ended = once(server, 'close');
  globalThis.spark = { server, ended, folder };
  await Promise.race([once(server.stdout, 'data'), ended]);
  if (server.exitCode !== null) throw new Error(readFileSync(log, 'utf8'));
};
