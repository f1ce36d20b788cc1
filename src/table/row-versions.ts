// Applies the change set (inserts, updates and deletes) of an export that changes only the present: it closes the
// current row of each updated or deleted key, and opens the new rows. Changes to the past are in `row-edits.ts`.
import { hasName } from '../model/columns';
import type { Column } from '../model/data-type';
import type { ChangeCounts } from '../model/run';
import type { Engine } from '../sql/engine';
import { withJoinsAsWritten } from '../sql/optimizers';
import { spool } from '../sql/spool';
import { id, sql, type Sql, unionAll } from '../sql/sql';
import type { RowsLostByFile } from './compaction';
import { type Key, namesOf, sameKey, withoutKeysIn } from './key';
import { FILE_COLUMN, POSITION_COLUMN } from './read-rows';
import { OVERWRITTEN, SCD_COLUMNS, workingName } from './table-columns';

/** The column with a stored row's own `_etl_flag`, kept apart from the flag of the change that matches the row. */
const BEGAN_AS = id(workingName('began_as'));

/** If the rows that a version closes have more values than this, they are kept in a scratch file. */
const MOST_VALUES_IN_MEMORY = 5_000_000;

/** The column with the time at which a change takes effect. */
export const STARTS = id(workingName('starts'));

/**
 * What a new version writes to one of the table's two partitions, which hold the current rows and the closed rows. Each
 * relation has the user's columns and the SCD2 columns.
 */
export interface PartitionChanges {
  /** Given the rows of the files being rewritten, returns the rows to write instead, including new rows. */
  rows(stored: Sql): Sql;
  /** The rows of Delta's change feed, with `_change_type`. */
  feed: Sql;
  /** The number of rows in `feed`. */
  feedRows: number;
}

/** What a new version of the table does to the stored SCD2 rows, each of which is one version of a record. */
export interface RowVersionChanges {
  /** How many rows each data file loses, because they are closed or replaced. */
  rowsLost: RowsLostByFile;
  /**
   * The `FILE_COLUMN` and `POSITION_COLUMN` of the current rows that change. `stored` gives all rows of their files,
   * with those two columns.
   */
  places(stored: () => Promise<Sql>): Promise<Sql>;
  /** The changes to the partition of current rows. */
  current: PartitionChanges;
  /** The changes to the partition of rows that have been updated or deleted. */
  closed: PartitionChanges;
}

/** Counts the rows that each data file loses. `leaving` has a row with `FILE_COLUMN` for each of them. */
export async function countRowsLost(engine: Engine, leaving: Sql): Promise<RowsLostByFile> {
  const files = await engine.all<{ path: string; lost: number }>(
    sql`SELECT ${FILE_COLUMN} AS path, count(*)::DOUBLE AS lost FROM ${leaving} GROUP BY ALL`,
  );
  return new Map(files.map(({ path, lost }) => [path, lost]));
}

export function countByFlag(engine: Engine, changes: Sql): Promise<Omit<ChangeCounts, 'unchanged' | 'withheld'>> {
  const flagged = (flag: string): Sql => sql`(count(*) FILTER (_etl_flag = ${flag}))::DOUBLE`;
  return engine.one(sql`SELECT ${flagged('I')} AS inserted, ${flagged('U')} AS updated, ${flagged('D')} AS deleted,
    ${flagged(OVERWRITTEN)} AS overwritten FROM ${changes}`);
}

/**
 * `current` has the stored rows, with `FILE_COLUMN` and `POSITION_COLUMN`. `changes` has the change set, including the
 * rows that are only overwritten in place, with `STARTS`. Those differ from the stored rows in the `overwrite` columns
 * alone.
 */
export async function applyChangeSet(
  engine: Engine,
  tables: { current: Sql; changes: Sql; columns: readonly Column[]; overwrite: readonly string[] },
  keyColumns: Column[],
  version: number,
): Promise<RowVersionChanges> {
  const { current, changes, columns, overwrite } = tables;
  // The change set has each key exactly as it is stored, so no trimming is needed.
  const key: Key = { columns: keyColumns, trimmed: false };
  const overwriteColumns = columns.filter(({ name }) => hasName(overwrite, name));
  const newValue = (column: Column): Sql => id(workingName(`new_${columns.indexOf(column)}`));
  const newValues = overwriteColumns.map((column) => sql`${id('changed', column.name)} AS ${newValue(column)}`);
  const counts = await countByFlag(engine, changes);
  const hitCount = counts.updated + counts.deleted + counts.overwritten;
  // A hit is a stored current row that a change updates or deletes. The stored rows are streamed, so only the keys of
  // the changes and the values that overwrite go into the hash table, however wide the rows.
  const hitsQuery = sql`
    SELECT ${[...namesOf(columns, 'stored'), ...newValues]}, changed._etl_flag, changed.${STARTS}, stored._valid_from,
           stored._from_version, stored.${FILE_COLUMN}, stored.${POSITION_COLUMN}, stored._etl_flag AS ${BEGAN_AS}
    FROM ${current} stored JOIN (FROM ${changes} WHERE _etl_flag <> 'I') changed ON ${sameKey(key, 'stored', 'changed')}`;
  const hits = await withJoinsAsWritten(engine, () =>
    hitCount * columns.length > MOST_VALUES_IN_MEMORY
      ? spool(engine, hitsQuery, columns)
      : engine.materialize(hitsQuery),
  );
  const open = sql`NULL::TIMESTAMPTZ AS _valid_to, true AS _is_current, NULL::BIGINT AS _to_version, false AS _is_deleted`;
  const beginning = sql`hit._valid_from, hit._from_version, hit.${BEGAN_AS} AS _etl_flag`;
  const fromHits = (ending: Sql, where: Sql): Sql =>
    sql`(SELECT ${namesOf(columns)}, ${beginning}, ${ending} FROM ${hits} hit WHERE ${where})`;

  const begun = sql`(
    SELECT ${namesOf(columns)}, ${STARTS} AS _valid_from, ${version}::BIGINT AS _from_version, _etl_flag, ${open}
    FROM ${changes} WHERE _etl_flag IN ('I', 'U'))`;
  const valuesInPlace = columns.map((column) =>
    overwriteColumns.includes(column) ? sql`${newValue(column)} AS ${id(column.name)}` : id(column.name),
  );
  const inPlace = sql`(SELECT ${valuesInPlace}, ${beginning}, ${open} FROM ${hits} hit WHERE hit._etl_flag = ${OVERWRITTEN})`;
  // Even an empty branch of a union takes time and memory for each column.
  const overwritten = counts.overwritten > 0 ? [inPlace] : [];
  // The columns in `open` are the same in every current row, so they are not read from the files.
  const unchanged = (stored: Sql): Sql =>
    sql`SELECT ${namesOf(columns)}, _valid_from, _from_version, _etl_flag, ${open} FROM ${withoutKeysIn(stored, hits, key)}`;
  const closed = fromHits(
    sql`${STARTS} AS _valid_to, false AS _is_current, ${version}::BIGINT AS _to_version, hit._etl_flag = 'D' AS _is_deleted`,
    sql`hit._etl_flag <> ${OVERWRITTEN}`,
  );
  const asFeed = (rows: Sql, type: string): Sql => sql`SELECT *, ${type} AS _change_type FROM ${rows}`;
  const names = namesOf([...columns, ...SCD_COLUMNS]);
  return {
    rowsLost: await countRowsLost(engine, hits),
    places: async () => hits,
    current: {
      rows: (stored) => unionAll([unchanged(stored), ...overwritten, sql`FROM ${begun}`]),
      feed: unionAll([
        asFeed(fromHits(open, sql`true`), 'update_preimage'),
        ...overwritten.map((rows) => asFeed(rows, 'update_postimage')),
        asFeed(begun, 'insert'),
      ]),
      // A preimage for each hit, a postimage for each overwritten row, and an insert for each new row version.
      feedRows: hitCount + counts.overwritten + counts.inserted + counts.updated,
    },
    closed: {
      rows: (stored) => unionAll([sql`SELECT ${names} FROM ${stored}`, sql`FROM ${closed}`]),
      feed: sql`(${asFeed(closed, 'update_postimage')})`,
      feedRows: counts.updated + counts.deleted,
    },
  };
}
