import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { toolFolder } from '../../scripts/tools.cjs';

/** Runs a script with deltalake, DataComPy, Polars and pyarrow at hand, and parses the JSON that it prints. */
export async function python(script, ...args) {
  const program = join(await toolFolder('python'), 'python');
  const output = execFileSync(program, ['-c', script, ...args], { encoding: 'utf8', maxBuffer: 2 ** 28 });
  return output.trim() ? JSON.parse(output) : undefined;
}
