// Records what a release stores, for released.slow.test.ts: node test/compat/record.mjs <its built folder> <its name>.
// Each case is a few runs. The job's folder is kept as it was after each step of the last one.
import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join, relative, resolve } from 'node:path';
import { brotliCompressSync } from 'node:zlib';
import { chain } from '../support/chain.cjs';

const [built, release] = process.argv.slice(2);
const released = createRequire(resolve(built, 'dist/src/index.js'));
const { loadJob } = released('./jobs/load-job.js');
const { withEngine } = released('./sql/engine.js');
const { steps } = released('./steps/steps.js');

const MODIFIED = new Date('2025-01-01');
const csv = (header, ...lines) => [header, ...lines, ''].join('\n');
const night = (content, request) => ({ files: { 'in.csv': content }, request });
const people = (...lines) => csv('id,name,country,score,seen', ...lines);
const pairs = (...lines) => csv('id,v', ...lines);

const CASES = {
  'a night that widens a column': {
    job: {
      partitions: 2,
      overwrite: ['seen'],
      references: { countries: 'countries.csv' },
      checks: [
        { check: 'null-check', 'check-id': 'named', columns: ['name'] },
        { check: 'row-count-min-check', 'check-id': 'some', 'min-count': 2 },
      ],
    },
    files: { 'countries.csv': csv('code', 'DE', 'FR') },
    runs: [
      night(people('1,Ada,DE,1,a', '2,Bo,FR,2,a', '3,Cy,DE,3,a', '4,Di,FR,4,a')),
      night(people('1,Ada,FR,1,b', '2,Bo,FR,2,b', '3,Cy,DE,3,a', '4,Di,FR,4,a', '5,Ed,DE,5,b')),
      night(people('1,Ada,FR,1,b', '2,,FR,2,b', '3,Cy,DE,3,a', '4,Di,FR,4,a', '5,Ed,DE,5,b')),
      night(people('1,Ada,FR,1.5,b', '2,Bo,FR,2,c', '3,,DE,3,a', '5,Ed,DE,5,b', '6,Fy,DE,6,c', '6,Fy,DE,6,c')),
    ],
  },
  'a target, and parts that are loaded again': {
    job: { source: 'in/*.csv', target: 'target.csv', partitions: 2 },
    files: { 'target.csv': pairs('1,7', '2,8', '9,9') },
    runs: [{ files: { 'in/a.csv': pairs('1,7', '2,100'), 'in/b.csv': pairs('3,007', '4,x') } }],
  },
  'a held run': {
    job: { guards: { 'max-deleted': 1 } },
    runs: [night(pairs('1,a', '2,b', '3,c')), night(pairs('1,A'))],
  },
  'a restore': {
    runs: [night(pairs('1,a', '2,b')), night(pairs('1,A', '3,c')), { request: { restore: 0, asOf: undefined } }],
  },
  'a duplicate': {
    runs: [night(pairs('1,a'), { exportId: 'once' }), night(pairs('1,a'), { exportId: 'once' })],
  },
  'a stale partial export': {
    job: { extract: 'partial' },
    runs: [night(pairs('1,a')), night(pairs('2,b'), { asOf: '2024-01-01' })],
  },
  'a replay': {
    job: { extract: 'partial' },
    runs: [
      night(pairs('1,a')),
      night(pairs('2,b'), { asOf: '2024-01-01' }),
      { request: { replay: 'r1', asOf: undefined } },
    ],
  },
};

function write(folder, files = {}) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
    utimesSync(join(folder, name), MODIFIED, MODIFIED);
  }
}

/** The store is recorded as lying where it will not be, so that every test is also one of a store that was moved. */
const portable = (folder, text) => text.replaceAll(join(folder, 'warehouse'), '/moved').replaceAll(folder, '<folder>');

function filesIn(folder) {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = entries.map(({ parentPath, name }) => join(parentPath, name)).filter((path) => !path.endsWith('.html'));
  return Object.fromEntries(
    paths.map((path) => {
      const bytes = readFileSync(path, 'latin1');
      assert(path.endsWith('.json') || !bytes.includes(folder), `${path} names this machine's folder`);
      return [relative(folder, path), portable(folder, bytes)];
    }),
  );
}

async function record({ job, files, runs }) {
  const folder = mkdtempSync(join(tmpdir(), 'recording-'));
  const file = join(folder, 'job.json');
  write(folder, { ...files, 'job.json': JSON.stringify({ name: 't', source: 'in.csv', key: ['id'], ...job }) });
  const loaded = await loadJob(file);
  let last;
  for (const [at, run] of runs.entries()) {
    write(folder, run.files);
    last = { request: { job: 't', runId: `r${at}`, asOf: `2025-01-0${at + 1}`, ...run.request }, stops: [] };
    await chain(async (step, input) => {
      const result = await withEngine({ threads: 1 }, (engine) => steps[step]({ loaded, engine }, input));
      last.stops.push({ step, result: JSON.parse(portable(folder, JSON.stringify(result))), files: filesIn(folder) });
      return result;
    }, last.request);
  }
  const history = await withEngine({ threads: 1 }, async (engine) => {
    const subject = await released('./history/subject.js').openSubject(engine, file);
    const { table, orderBy } = await released('./history/timeline.js').timelineView(engine, subject, {});
    return released('./datasets/json-rows.js').jsonRows(engine, table, { limit: 100, orderBy });
  });
  rmSync(folder, { recursive: true });
  return { ...last, history };
}

const cases = {};
for (const [name, settings] of Object.entries(CASES)) cases[name] = await record(settings);
const recording = JSON.stringify({ modified: MODIFIED, cases });
writeFileSync(join(import.meta.dirname, `${release}.json.br`), brotliCompressSync(recording));
