import { compareTables } from '../../src/compare/compare-tables';
import { bindEquality } from '../../src/compare/equality';
import { withEngine } from '../../src/sql/engine';
import { raw, sql } from '../../src/sql/sql';

/** One engine for all the tests of a file. */
export function sharedEngine() {
  const shared = { engine: undefined };
  let release, closed;
  beforeAll(
    () =>
      new Promise((ready) => {
        closed = withEngine({ threads: 2 }, (engine) => {
          shared.engine = engine;
          ready();
          return new Promise((resolve) => (release = resolve));
        });
      }),
  );
  afterAll(() => (release(), closed));
  return shared;
}

/** A table from a query, or from a header and rows of SQL values. */
export async function table(engine, header, ...rows) {
  const query = rows.length ? `FROM (VALUES ${rows.map((row) => `(${row})`)}) t(${header})` : header;
  const name = await engine.materialize(raw(query));
  return { rows: name, columns: await engine.describe(name) };
}

/** Judges each pair of SQL values. All the pairs are of the same two types. */
export async function judge(engine, pairs, rules = {}, comparators = []) {
  const { rows, columns } = await table(engine, 'n, a, b', ...pairs.map(([a, b], n) => `${n}, ${a}, ${b}`));
  const equality = await bindEquality(engine, columns[1], columns[2], rules, comparators);
  const verdicts = await engine.all(sql`SELECT ${equality.equal(sql`a`, sql`b`)} AS equal FROM ${rows} ORDER BY n`);
  return verdicts.map((verdict) => verdict.equal);
}

/** Compares two tables, each given as the arguments of `table`. */
export function comparing(shared) {
  return async (base, other, options = {}) => {
    const { engine } = shared;
    return compareTables(engine, await table(engine, ...base), await table(engine, ...other), {
      rules: {},
      ...options,
    });
  };
}
