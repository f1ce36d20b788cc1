import { checkTable } from '../../src/checks/check-table';
import { parseChecks } from '../../src/checks/parse';
import { inlineConfig } from '../../src/config/config-file';
import { refuseProblems } from '../../src/config/validate';
import { sql } from '../../src/sql/sql';
import { sharedEngine, table } from '../compare/support';

export const AS_OF = '2025-03-31T12:00:00.000Z';

/** Validates entries as a checks file would be. One without an id gets its place in the list. */
export async function parsed(entries, definitions) {
  const list = entries.map((entry, at) => ({ 'check-id': `c${at}`, ...entry }));
  const { checks, problems } = await parseChecks(inlineConfig(list, 'checks'), definitions);
  refuseProblems(problems);
  return checks;
}

/** Data is a header and rows of SQL values, as `table` takes them. */
export function checking() {
  const shared = sharedEngine();

  async function run(data, entries, { references = {}, ...options } = {}) {
    const { engine } = shared;
    const { columns, rows } = await table(engine, ...data);
    const tables = {};
    for (const [name, given] of Object.entries(references)) tables[name] = await table(engine, ...given);
    const checked = await checkTable(
      engine,
      { columns, rows: sql`(SELECT *, NULL::VARCHAR AS _unread FROM ${rows})`, warnings: [] },
      await parsed(entries, options.definitions),
      { asOf: AS_OF, sensitive: [], references: tables, ...options },
    );
    return { ...checked.result, view: (name) => engine.all(sql`FROM ${checked.rows()[name].rows} ORDER BY 1`) };
  }

  /** The rows that fail one row check, as they were written. */
  async function offenders([header, ...rows], entry, options) {
    const numbered = [`n, ${header}`, ...rows.map((row, at) => `${at}, ${row}`)];
    const { view, checks } = await run(numbered, [entry], options);
    const failed = (await view('failed')).map(({ n }) => rows[n]);
    expect(checks[0].failedRows).toBe(failed.length);
    return failed;
  }

  const verdict = async (data, entry, options) => (await run(data, [entry], options)).checks[0];

  return { shared, run, offenders, verdict };
}
