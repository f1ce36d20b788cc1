import { spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

/** Below the ports that the system hands out, one of which any connection could take before a slow server listens. */
export async function freePort() {
  for (;;) {
    const port = randomInt(12_000, 32_000);
    const probe = createServer().listen(port, '127.0.0.1');
    if (await once(probe, 'listening').catch(() => false)) return new Promise((end) => probe.close(() => end(port)));
  }
}

/** Starts a server and waits until `isReady` gives true. Returns the function that ends it. */
export async function startServer(program, args, { isReady, stopSignal = 'SIGKILL', ...options }) {
  const child = spawn(program, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
  let output = '';
  let running = true;
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', (text) => (output = (output + text).slice(-4000)));
  child.on('error', (error) => (output += error.message));
  const closed = new Promise((resolve) => child.on('close', resolve)).then(() => (running = false));
  const stop = async () => {
    if (running) child.kill(stopSignal);
    await closed;
  };
  for (const deadline = Date.now() + 120_000; !(await isReady().catch(() => false)); await sleep(100)) {
    if (running && Date.now() < deadline) continue;
    await stop();
    throw new Error(`${program} did not start:\n${output}`);
  }
  return stop;
}

/** Sets the variables in this process until `work` is done. */
export async function withEnv(variables, work) {
  const before = { ...process.env };
  Object.assign(process.env, variables);
  try {
    return await work();
  } finally {
    for (const name of Object.keys(variables)) {
      if (name in before) process.env[name] = before[name];
      else Reflect.deleteProperty(process.env, name);
    }
  }
}
