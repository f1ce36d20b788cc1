import type { LoadedJob } from '../jobs/load-job';
import { hasName, requireColumn } from '../model/columns';
import { bindChangeRules } from '../scd2/change-rules';
import { changedColumns, changeSet } from '../scd2/change-set';
import type { Engine, Table } from '../sql/engine';
import { id, sql, type Sql } from '../sql/sql';
import { type JobTable, recordAt } from '../table/job-table';
import { type Key, namesOf } from '../table/key';
import { columnsAt, isAliveAt, readAliveAt, readSnapshotRows } from '../table/read-rows';
import { OVERWRITTEN } from '../table/table-columns';
import type { Versioned, VersionStamp } from './versioned';

export function keyOfTable({ latest }: JobTable): Key {
  const columns = latest.key.map((name) => requireColumn(latest.columns, name, 'The key', 'the table'));
  return { columns: columns.map(({ name, type }) => ({ name, type })), trimmed: latest.trimmedKeys };
}

export function jobVersions(engine: Engine, table: JobTable, loaded?: LoadedJob): Versioned {
  async function find(point?: number | string): Promise<VersionStamp> {
    const { version, asOf } = await recordAt(table, point);
    return { version, asOf };
  }
  return {
    job: loaded?.job,
    find,
    previous: async (version) => (version > 0 ? find(version - 1) : undefined),
    keyIn: () => keyOfTable(table),
    rowsAt: async (version) => readSnapshotRows(engine, table, await recordAt(table, version)),
    changesBetween: (from, to) => netChanges(engine, table, { from: from ?? -1, to }, loaded),
  };
}

/** Only the row versions that began or ended between the two versions are compared. */
async function netChanges(
  engine: Engine,
  table: JobTable,
  { from, to }: { from: number; to: number },
  loaded?: LoadedJob,
): Promise<Table> {
  const last = await recordAt(table, Math.max(from, to));
  const first = await recordAt(table, Math.min(Math.min(from, to) + 1, last.version));
  const columns = columnsAt(table, last);
  async function onlyAt(version: number, other: number): Promise<Sql> {
    return sql`(SELECT ${namesOf(columns)} FROM ${await readAliveAt(engine, table, version)} WHERE NOT ${isAliveAt(other)})`;
  }
  const settings = {
    key: table.latest.key,
    overwrite: last.overwrite.filter((name) => hasName(first.overwrite, name)),
    compare: loaded?.job.compare ?? {},
    comparators: loaded?.extensions.comparators,
  };
  // Any stored difference makes a `U`, so that the changes always lead from the one snapshot to the other.
  const exact = await bindChangeRules(engine, columns, columns, { ...settings, compare: {}, comparators: [] });
  const changes = changeSet(await onlyAt(from, to), await onlyAt(to, from), exact, { absent: sql`true` });
  const byJob = changedColumns(
    await bindChangeRules(engine, columns, columns, settings),
    ({ before }) => sql`_before.${id(before.name)}`,
    ({ after }) => id(after.name),
  );
  const listed = sql`CASE WHEN _etl_flag = 'U' THEN coalesce(nullif(${byJob}, []), _changed_columns) ELSE [] END`;
  return {
    ...changes,
    rows: sql`(SELECT * REPLACE (${listed} AS _changed_columns) FROM ${changes.rows} WHERE _etl_flag <> ${OVERWRITTEN})`,
  };
}
