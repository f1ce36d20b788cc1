import type { SingleJob } from '../jobs/load-job';
import { columnsNotIn, hasName } from '../model/columns';
import { InputError } from '../model/errors';
import { bindChangeRules, type ColumnRule } from '../scd2/change-rules';
import { changedColumns, changeSet } from '../scd2/change-set';
import { retyped } from '../scd2/retype';
import type { Engine, Table } from '../sql/engine';
import { id, sql, type Sql } from '../sql/sql';
import { noRows } from '../sql/types';
import { openStruct } from '../sql/wide-structs';
import {
  columnsAt,
  isAliveAt,
  type JobTable,
  keyOfTable,
  namesOf,
  OVERWRITTEN,
  readAliveAt,
  readRowsAtStamp,
  recordAt,
  stampAsOf,
  stampBefore,
} from '../table';
import type { VersionReader, VersionStamp } from './versioned';

/**
 * Reads the versions of a job's history table from its SCD2 columns. A stamp is a version number with its time. It has
 * `knownAt` if it was asked for by time, and then selects the rows that were valid at that time.
 */
export function jobVersions(engine: Engine, table: JobTable, loaded?: SingleJob): VersionReader {
  return {
    job: loaded?.job,
    async find(point, knownAt) {
      const known = await recordAt(table, knownAt);
      if (typeof point === 'string') return stampAsOf(table, point, known);
      const { version, asOf } = point === undefined ? known : await recordAt(table, point);
      if (version <= known.version) return { version, asOf };
      throw new InputError(`Version ${version} was not known at version ${knownAt}. known-at goes with a time.`);
    },
    previous: (stamp) => stampBefore(table, stamp),
    keyIn: () => keyOfTable(table),
    rowsAt: (stamp) => readRowsAtStamp(engine, table, stamp),
    changesBetween: (from, to) => netChanges(engine, table, from, to, loaded),
  };
}

/** The rows before and after a change. Both relations have the same columns. */
interface Sides {
  columns: Table['columns'];
  before: Sql;
  after: Sql;
}

/**
 * Reads the two sides to compare. Between two version numbers, only the row versions that are current at just one of
 * them are read. If either end is a time, both snapshots are read in full.
 */
async function sidesOf(
  engine: Engine,
  table: JobTable,
  from: VersionStamp | undefined,
  to: VersionStamp,
): Promise<Sides> {
  if ((from?.knownAt ?? to.knownAt) === undefined) {
    const fromVersion = from?.version ?? -1;
    const toVersion = to.version;
    const columns = columnsAt(table, await recordAt(table, Math.max(fromVersion, toVersion)));
    const onlyAt = async (version: number, excluded: number): Promise<Sql> =>
      sql`(SELECT ${namesOf(columns)} FROM ${await readAliveAt(engine, table, version)} WHERE NOT ${isAliveAt(excluded)})`;
    return { columns, before: await onlyAt(fromVersion, toVersion), after: await onlyAt(toVersion, fromVersion) };
  }
  const after = await readRowsAtStamp(engine, table, to);
  const before = from ? await readRowsAtStamp(engine, table, from) : { ...after, rows: noRows(after.columns) };
  const columns = [...after.columns, ...columnsNotIn(before.columns, after.columns)];
  return { columns, before: retyped(before, columns), after: retyped(after, columns) };
}

async function netChanges(
  engine: Engine,
  table: JobTable,
  from: VersionStamp | undefined,
  to: VersionStamp,
  loaded?: SingleJob,
): Promise<Table> {
  const versions = [from?.version ?? -1, to.version];
  const last = await recordAt(table, Math.max(...versions));
  const first = await recordAt(table, Math.min(Math.min(...versions) + 1, last.version));
  const { columns, before, after } = await sidesOf(engine, table, from, to);
  // The job's `overwrite` list may have changed. Only a column that is on it at both ends counts as updated in place.
  const overwrite = last.overwrite.filter((name) => hasName(first.overwrite, name));
  return exactChanges(engine, { columns, before, after }, { key: table.latest.key, overwrite }, loaded);
}

/**
 * Compares two sides exactly, and gives a change set: `_etl_flag`, the columns, `_changed_columns` and `_before`. Any
 * stored difference gives an update (`U`), even one that the job's rules tolerate, so that applying the changes to
 * `before` gives `after`. The exception is a row that differs only in `overwrite` (SCD Type 1) columns, which is left
 * out. The job's rules only narrow `_changed_columns`.
 */
export async function exactChanges(
  engine: Engine,
  { columns, before, after }: Sides,
  { key, overwrite }: { key: string[]; overwrite: string[] },
  loaded?: SingleJob,
): Promise<Table> {
  const settings = { key, overwrite, compare: loaded?.job.compare ?? {}, comparators: loaded?.extensions.comparators };
  const exact = await bindChangeRules(engine, columns, columns, { ...settings, compare: {}, comparators: [] });
  const changes = changeSet(before, after, exact, { absent: sql`true` });
  const changed = sql`(FROM ${changes.rows} WHERE _etl_flag <> ${OVERWRITTEN})`;
  const jobRules = await bindChangeRules(engine, columns, columns, settings);
  const changedBy = (rules: ColumnRule[], earlier: (name: string) => Sql): Sql =>
    changedColumns(
      rules,
      (rule) => earlier(rule.before.name),
      (rule) => id(rule.after.name),
    );
  const ofBefore = (name: string): Sql => id('_before', name);
  // Most jobs have no tolerance and ignore nothing, so their rules would only repeat the comparison.
  if (changedBy(jobRules, ofBefore).text === changedBy(exact, ofBefore).text) return { ...changes, rows: changed };

  const earlier = openStruct(changed, '_before', columns);
  const narrowed = sql`CASE WHEN _etl_flag = 'U' THEN coalesce(nullif(${changedBy(jobRules, earlier.field)}, []), _changed_columns) ELSE [] END`;
  const values = changes.columns.map(({ name }) =>
    name === '_changed_columns' ? sql`${narrowed} AS _changed_columns` : id(name),
  );
  return { ...changes, rows: sql`(SELECT ${values} FROM ${earlier.rows})` };
}
