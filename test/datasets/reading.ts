import { join } from 'node:path';
import { jsonRows } from '../../src/datasets/json-rows';
import { loadDataset } from '../../src/datasets/load';
import { openDataset, typeTogether, withPair } from '../../src/datasets/open';
import { parseType } from '../../src/datasets/parse-type';
import { pinDataset } from '../../src/datasets/pin';
import { TEXT, typeName } from '../../src/model/data-type';
import { UNREAD } from '../../src/model/dataset';
import { withEngine } from '../../src/sql/engine';
import { id } from '../../src/sql/sql';
import { folderWith } from '../support/folder';

/** One engine for the test file, since starting one costs more than most of these tests. */
export let engine;
let close;
let closed;
beforeAll(
  () =>
    new Promise((ready) => {
      closed = withEngine({}, (opened) => ready((engine = opened)) ?? new Promise((resolve) => (close = resolve)));
    }),
);
afterAll(() => close() ?? closed);

/** The table as plain data: its types by name, and its rows as lists, in the order of the first column. */
export async function contentOf(table) {
  const rows = await jsonRows(engine, table, { limit: 100_000, orderBy: id(table.columns[0].name) });
  return {
    types: Object.fromEntries(table.columns.map(({ name, type }) => [name, typeName(type)])),
    rows: rows.map((row) => table.columns.map(({ name }) => row[name])),
    warnings: table.warnings,
  };
}

/** Writes `files`, or else one CSV file, and gives the dataset's spec. */
export function specOf(files, options = {}) {
  const named = typeof files === 'string' || ArrayBuffer.isView(files) ? { 'in.csv': files } : files;
  return { ...options, path: join(folderWith(named), options.path ?? Object.keys(named)[0]) };
}

export async function read(files, options) {
  return contentOf(await openDataset(engine, specOf(files, options)));
}

export function openTogether(a, b, map) {
  return withPair(engine, [a, b], undefined, (pair) => typeTogether(engine, pair, map));
}

export async function readTogether(a, b, options = {}, map = {}) {
  const [first, second] = await openTogether(specOf(a, options), specOf(b, options), map);
  return [await contentOf(first), await contentOf(second)];
}

/** Loads as a run does. `unread` has an entry for each row, and `passes` counts how often the rows were written. */
export async function load(files, { established = {}, storable, ...options } = {}) {
  const spec = specOf(files, options);
  let passes = 0;
  const loaded = await loadDataset(engine, spec, await pinDataset(spec), {
    established: Object.entries(established).map(([name, type]) => ({ name, type: parseType(type) })),
    keeping: storable ? 'stored' : undefined,
    async keep(query) {
      const rows = await engine.materialize(query);
      passes++;
      return { kept: rows, rows };
    },
  });
  const { types, rows } = await contentOf({
    columns: [...loaded.columns, { name: UNREAD, type: TEXT }],
    rows: loaded.kept,
  });
  const { [UNREAD]: unreadType, ...own } = types;
  return {
    ...loaded,
    passes,
    types: own,
    rows: rows.map((row) => row.slice(0, -1)),
    unread: rows.map((row) => JSON.parse(row.at(-1))),
  };
}

/** A file with the columns `id` and `v`. */
export function columnOf(values, delimiter = ',') {
  return `id${delimiter}v\n${values.map((value, at) => `${at + 1}${delimiter}"${value}"\n`).join('')}`;
}

/** `count` lines, with `{n}` counting from 1. */
export function lines(line, count) {
  return Array.from({ length: count }, (_, at) => line.replaceAll('{n}', at + 1)).join('');
}
