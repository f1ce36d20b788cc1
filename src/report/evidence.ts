// Collects the "evidence" for the HTML report of a run that keeps history (any job without `mode: compare`): sample
// rows, counts by column and recent versions.
import { withTargetChanges } from '../catalogue/result-files';
import { compareTables } from '../compare/compare-tables';
import type { Masking } from '../compare/masking';
import type { CheckResult } from '../model/check-result';
import type { ClusterSummary } from '../model/clusters';
import { columnFinder, findColumn, hasName } from '../model/columns';
import type { Explanation, SampleRow, UnequalSample } from '../model/comparison-result';
import type { Column, DataType } from '../model/data-type';
import { UNREAD, type Unread } from '../model/dataset';
import type { Version } from '../model/run';
import { MASK } from '../model/text';
import type { Engine, Table } from '../sql/engine';
import { sideBySide } from '../sql/side-by-side';
import { id, sql, type Sql } from '../sql/sql';
import { readReportedChanges } from '../staging/change-files';
import { reportedChanges } from '../staging/next-phase';
import { WITHHELD_NIGHTS_COLUMN, readQuarantine, rowsByCheck } from '../staging/quarantine';
import { reached } from '../staging/run-progress';
import type { CheckedRun, DiffedRun, LoadedRun, PlannedRun } from '../staging/run-state';
import { keyIn, namesOf, openJobTable, readRecords } from '../table';
import { pickColumns } from './html/rows';

// These bounds keep the report's size and cost the same for a run of any size.
const SAMPLE_ROWS = 10;
const RECENT_VERSIONS = 30;
const EXPLAINED_COLUMNS = 8;
const EXPLAINED_UPDATES = 2000;

export interface ChangeEvidence {
  /** The names of all columns. The sample rows below have only the columns that the page shows. */
  names: string[];
  /**
   * The changed columns, most often updated first. An explanation is the likely cause of a column's changes. It is
   * based on a sample (the first updates in key order), and `of` is the number of the column's changes in that sample.
   */
  columns: { name: string; updates: number; explanation?: Explanation & { of: number } }[];
  updated: UnequalSample[];
  inserted: SampleRow[];
  deleted: SampleRow[];
}

export interface QuarantineEvidence {
  /** How many quarantined rows failed each check. */
  byCheck: { id: string; rows: number }[];
  /**
   * A sample of the quarantined rows. `nights` counts the consecutive runs in which the row's key has been quarantined.
   */
  rows: { values: SampleRow; errors: { id: string; column: string | null; message: string }[]; nights?: number }[];
}

/** The details that a run's report shows in addition to the run's result. Sensitive values are masked. */
export interface Evidence {
  /** The names of the key columns. */
  key?: string[];
  /** The table's latest versions, for the chart. */
  recent?: Version[];
  checks?: CheckResult[];
  changes?: ChangeEvidence;
  quarantine?: QuarantineEvidence;
  clusters?: ClusterSummary;
  /** Set if a vacuum has removed the run's files. */
  isVacuumed?: true;
}

export async function gatherEvidence(engine: Engine, run: PlannedRun, masking: Masking): Promise<Evidence> {
  const checked = reached(run, 'checked');
  const diffed = reached(run, 'diffed');
  const table = await openJobTable(engine, run.job.table);
  return {
    key: reached(run, 'loaded')?.key.columns.map(({ name }) => name),
    recent: table && (await withTargetChanges(run.job, await readRecords(table, RECENT_VERSIONS))),
    checks: checked?.checks,
    changes: diffed && (await changeEvidence(engine, diffed, masking)),
    quarantine: checked?.rows.quarantined ? await quarantineEvidence(engine, checked, masking) : undefined,
    clusters: diffed?.clusters,
  };
}

function firstRows(engine: Engine, run: LoadedRun, masking: Masking, table: Table): Promise<SampleRow[]> {
  const orderBy = sql`${namesOf(run.key.columns)}`;
  return masking.rows(engine, table, { limit: SAMPLE_ROWS, orderBy });
}

async function changeEvidence(engine: Engine, run: DiffedRun, masking: Masking): Promise<ChangeEvidence> {
  const counts = run.changes;
  const rows = await readReportedChanges(engine, run);
  const described = await engine.describe(rows);
  const findInTable = columnFinder(run.schema.columns);
  const columns = described.filter(({ name }) => findInTable(name));
  const flagged = (flag: string): Sql => sql`(FROM ${rows} WHERE _etl_flag = ${flag})`;
  const names = columns.map(({ name }) => name);
  const key = keyIn(run.job, columns).columns;
  const keyNames = key.map(({ name }) => name);
  const columnsToShow = (wanted: string[], more: string[] = []): Column[] => {
    const needed = [...keyNames, ...pickColumns(names, keyNames, wanted), ...more];
    return columns.filter(({ name }) => hasName(needed, name));
  };
  const sample = async (flag: string, count: number): Promise<SampleRow[]> =>
    count > 0 ? firstRows(engine, run, masking, { columns: columnsToShow([]), rows: flagged(flag) }) : [];
  const updates = { rows: flagged('U'), before: findColumn(described, '_before')?.type, key, columnsToShow };
  const [ofUpdates, inserted, deleted] = await sideBySide(
    engine,
    { rows: EXPLAINED_UPDATES, columns: columns.length },
    () => updateEvidence(engine, run, masking, updates),
    () => sample('I', counts.inserted),
    () => sample('D', counts.deleted),
  );
  return { names, inserted, deleted, ...ofUpdates };
}

/**
 * The updates of a change set. Each row has the new values, `_changed_columns`, and the old values in the struct
 * `_before`.
 */
interface Updates {
  rows: Sql;
  /** The type of the column `_before`, which has the old values. */
  before: DataType | undefined;
  key: Column[];
  /** The key, the columns that fit on the page (preferring the `wanted` ones), and `more`. */
  columnsToShow: (wanted: string[], more: string[]) => Column[];
}

async function updateEvidence(
  engine: Engine,
  run: DiffedRun,
  masking: Masking,
  { rows, before, key, columnsToShow }: Updates,
): Promise<Pick<ChangeEvidence, 'columns' | 'updated'>> {
  if (run.changes.updated === 0 || before?.kind !== 'struct') return { columns: [], updated: [] };
  const firstUpdates = (values: Sql[], limit: number): Sql =>
    sql`SELECT ${values}, _changed_columns FROM ${rows} ORDER BY ${namesOf(key)} LIMIT ${limit}`;
  const inSample = await engine.all<{ name: string }>(
    sql`SELECT DISTINCT unnest(_changed_columns) AS name FROM (${firstUpdates(namesOf(key), SAMPLE_ROWS)})`,
  );
  const ranked = rankedColumns(run);
  const later = columnsToShow(
    inSample.map(({ name }) => name),
    columnsToExplain(ranked),
  );
  // Give the `before` side the key columns of the `after` side, so that both sort and pair in the same way.
  const earlier = before.fields.flatMap((field) =>
    findColumn(later, field.name) ? (findColumn(key, field.name) ?? field) : [],
  );
  const beforeFields = earlier.map(
    ({ name }) => sql`${name}: ${findColumn(key, name) ? id(name) : id('_before', name)}`,
  );
  const first = await engine.materialize(
    firstUpdates([...namesOf(later), sql`{${beforeFields}} AS _before`], EXPLAINED_UPDATES),
  );
  const values = earlier.map(({ name }) => sql`${id('_before', name)} AS ${id(name)}`);
  const sides = {
    before: { columns: earlier, rows: sql`(SELECT ${values}, _changed_columns FROM ${first})` },
    after: { columns: later, rows: first },
  };
  return {
    columns: await changedColumns(engine, run, masking, ranked, sides),
    updated: await updatedRows(engine, run, masking, sides),
  };
}

/** The old and the new values of the same updates. The rows of both also have `_changed_columns`. */
type Sides = Record<'before' | 'after', Table>;

async function updatedRows(
  engine: Engine,
  run: LoadedRun,
  masking: Masking,
  { before, after }: Sides,
): Promise<UnequalSample[]> {
  const changedColumnsColumn: Column = { name: '_changed_columns', type: { kind: 'list', item: { kind: 'text' } } };
  const earlier = await firstRows(engine, run, masking, before);
  const later = await firstRows(engine, run, masking, { ...after, columns: [...after.columns, changedColumnsColumn] });
  return later.map(({ _changed_columns: changed, ...values }, at) => ({
    key: Object.fromEntries(run.key.columns.map(({ name }) => [name, values[name]])),
    base: earlier[at] ?? {},
    compare: values,
    columns: changed as string[],
  }));
}

/** The changed columns with their numbers of updates, most often updated first. */
type Ranking = [name: string, updates: number][];

function rankedColumns(run: DiffedRun): Ranking {
  const totals = new Map<string, number>();
  for (const [name, updates] of reportedChanges(run.diffed).flatMap(({ byColumn }) => byColumn)) {
    totals.set(name, (totals.get(name) ?? 0) + updates);
  }
  return [...totals].sort(([a, few], [b, many]) => many - few || (a < b ? -1 : 1));
}

/**
 * Picks the columns for which to look for a cause. One or two changes could fit any cause by chance, so a column needs
 * at least three.
 */
function columnsToExplain(ranked: Ranking): string[] {
  return ranked.slice(0, EXPLAINED_COLUMNS).flatMap(([name, updates]) => (updates > 2 ? [name] : []));
}

async function changedColumns(
  engine: Engine,
  run: DiffedRun,
  masking: Masking,
  ranked: Ranking,
  { before, after }: Sides,
): Promise<ChangeEvidence['columns']> {
  const explained = columnsToExplain(ranked);
  const { key } = run.job;
  // A difference that the job's rules tolerate is not a change, so such cells are set to null on both sides.
  const changedCellsOf = (side: Table): Table => {
    const columns = side.columns.filter(({ name }) => hasName([...key, ...explained], name));
    const values = columns.map(({ name }) =>
      hasName(key, name) ? id(name) : sql`CASE WHEN ${name} IN _changed_columns THEN ${id(name)} END AS ${id(name)}`,
    );
    return { columns, rows: sql`(SELECT ${values} FROM ${side.rows})` };
  };
  const options = { key, rules: {}, sensitive: masking.columns, samples: 0 };
  const compared =
    explained.length > 0
      ? await compareTables(engine, changedCellsOf(before), changedCellsOf(after), options)
      : undefined;
  return ranked.map(([name, updates]) => {
    const { explanation, mismatches = 0 } = compared?.result.columns.find((column) => column.compare === name) ?? {};
    return { name, updates, explanation: explanation && { ...explanation, of: mismatches } };
  });
}

async function quarantineEvidence(engine: Engine, run: CheckedRun, masking: Masking): Promise<QuarantineEvidence> {
  const table = await readQuarantine(engine, run);
  const rows = (await firstRows(engine, run, masking, table)).map((row) => {
    const { _dq_errors: errors, [WITHHELD_NIGHTS_COLUMN.name]: nights, [UNREAD]: unread, ...values } = row;
    // A ragged line has the wrong number of fields. A misfit is a value that does not fit its column's type: its cell
    // is null, so the original text is put back for display.
    const { ragged, misfits = [] } = JSON.parse((unread as string | null) ?? '{}') as Unread;
    for (const { column, value } of misfits) {
      const name = findColumn(table.columns, column)?.name ?? column;
      values[name] = value;
    }
    const line = ragged && ragged.text !== MASK ? ` The line is: ${ragged.text}` : '';
    return {
      values,
      nights: (nights as number | null) ?? undefined,
      errors: (errors as Record<'check-id' | 'column' | 'message', string>[]).map((error) => ({
        id: error['check-id'],
        column: error.column,
        message: error.message + line,
      })),
    };
  });
  return { byCheck: await rowsByCheck(engine, table.rows), rows };
}
