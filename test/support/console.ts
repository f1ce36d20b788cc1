import { startReconcile } from './cli';
import { until } from './temporal';

/** Starts `reconcile console` on a free port. */
export async function startConsole(folder, args) {
  const started = startReconcile(folder, ['console', '--port', '0', ...args, '--json']);
  let ended;
  started.done.then((result) => (ended = result));
  await until(() => {
    if (ended) throw new Error(ended.stderr);
    return started.output.stdout.endsWith('}\n');
  });
  return { url: JSON.parse(started.output.stdout).console, stop: () => (started.child.kill(), started.done) };
}
