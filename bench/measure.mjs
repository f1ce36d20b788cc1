import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';

export const here = (path) => fileURLToPath(new URL(path, import.meta.url));

export const node = (script, ...args) => [process.execPath, '--require', here('peak.cjs'), here(script), ...args];
export const reconcile = (...args) => node('../dist/cli/main.js', ...args, '--json');

/** Runs a whole process that prints JSON. Exit status 1 is a result: the datasets differ. */
export async function timed(cwd, [program, ...args]) {
  const began = performance.now();
  const child = spawn(program, args, { cwd, stdio: ['ignore', 'pipe', 'pipe'] });
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  const seconds = (performance.now() - began) / 1000;
  assert(status === 0 || (status === 1 && stdout), `${args.join(' ')} ended with ${status}: ${stderr}`);
  return { seconds, peak: Number(/^peak (\d+)$/m.exec(stderr)?.[1]) * 1024, answer: JSON.parse(stdout) };
}

const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];

/** Runs the contestants in turn, and prints their medians and the ratio of each to the first. */
export async function contest(title, rounds, contestants) {
  const results = Object.keys(contestants).map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [at, run] of Object.values(contestants).entries()) results[at].push(await run());
  }
  const times = results.map((runs) => median(runs.map(({ seconds }) => seconds)));
  console.log(`\n${title} (median of ${rounds})`);
  Object.keys(contestants).forEach((name, at) => {
    const peak = Math.max(...results[at].map((run) => run.peak));
    const figures = [
      `${times[at].toFixed(2)} s`,
      `${(times[at] / times[0]).toFixed(2)}x`,
      peak ? `${(peak / 1e9).toFixed(2)} GB` : '',
    ];
    console.log(`  ${name.padEnd(34)}${figures.map((figure) => figure.padStart(10)).join('')}`);
  });
}
