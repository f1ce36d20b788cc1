import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { ROOT } from './cli';

// Webpack cannot run inside jest, so bundles are made by another process.

async function codeOf(expression) {
  const script = `${expression}.then(({ code }) => process.stdout.write(code))`;
  const { stdout } = await promisify(execFile)(process.execPath, ['-e', script], { cwd: ROOT, maxBuffer: 1e8 });
  return { code: stdout };
}

/** The plugin's own workflows. This also leaves them in the cache, where the plugin finds them. */
export function ownBundle() {
  return codeOf("require('./dist/worker/plugin/bundle.js').workflowBundle()");
}

export function bundleOf(workflowsPath) {
  const sdk = "require('@temporalio/worker')";
  const options = `{ workflowsPath: ${JSON.stringify(workflowsPath)}, logger: new (${sdk}.DefaultLogger)('ERROR') }`;
  return codeOf(`${sdk}.bundleWorkflowCode(${options})`);
}
