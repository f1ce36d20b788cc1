// Applies edits to any row versions, current or closed. Exports that arrive out of order, events of a change feed, and
// the import of an existing history (`reconcile adopt`) all need this, because they change earlier periods.
import type { Column } from '../model/data-type';
import type { Engine } from '../sql/engine';
import { id, sql, type Sql, unionAll } from '../sql/sql';
import { type Key, namesOf } from './key';
import { countRowsLost, type PartitionChanges, type RowVersionChanges } from './row-versions';
import { SCD_COLUMNS, workingName } from './table-columns';
import { sameRowVersion } from './valid-time';

/**
 * The column that says whether a row's old SCD2 values must be saved in `_past/`, so that `--known-at` can still show
 * them.
 */
export const REVISED = id(workingName('revised'));

/**
 * `edits` has the form of Delta's change feed: preimages (with `FILE_COLUMN` and `REVISED`), postimages and inserts.
 */
export async function applyEdits(
  engine: Engine,
  edits: Sql,
  columns: readonly Column[],
  key: Key,
): Promise<RowVersionChanges> {
  const names = namesOf([...columns, ...SCD_COLUMNS]);
  const isPreimage = sql`_change_type = 'update_preimage'`;
  const preimages = sql`(FROM ${edits} WHERE ${isPreimage})`;
  const partition = async (isCurrent: boolean): Promise<PartitionChanges> => {
    const partitionEdits = sql`(FROM ${edits} WHERE _is_current = ${isCurrent})`;
    return {
      rows: (stored) =>
        unionAll([
          sql`SELECT ${names} FROM ${stored} r
              ANTI JOIN (FROM ${partitionEdits} WHERE ${isPreimage}) was ON ${sameRowVersion(key, 'r', 'was')}`,
          sql`SELECT ${names} FROM ${partitionEdits} WHERE NOT ${isPreimage}`,
        ]),
      feed: partitionEdits,
      feedRows: await engine.count(partitionEdits),
    };
  };
  return {
    rowsLost: await countRowsLost(engine, preimages),
    places: async (stored) => sql`(FROM ${await stored()} r
      SEMI JOIN (FROM ${preimages} WHERE _is_current) was ON ${sameRowVersion(key, 'r', 'was')})`,
    current: await partition(true),
    closed: await partition(false),
  };
}
