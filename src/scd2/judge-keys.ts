import { dqError, unreadErrors } from '../checks/dq-errors';
import { foldName } from '../model/columns';
import type { Column } from '../model/data-type';
import { UNREAD } from '../model/dataset';
import type { Engine, Table } from '../sql/engine';
import { id, or, sql, type Sql } from '../sql/sql';
import { provablyUnique } from '../sql/unique-integers';
import { workingName } from '../table/table-columns';
import { isNullKey, type Key, keyColumns, keyValues, namesOf, withKeysIn } from './key';
import { orderFamily } from './text-order';

/** `stands`, `duplicate` or `quarantined`. */
export const FATE = id(workingName('fate'));
/** Whether the row's key is known and not null, so that a stored row can be withheld for it. */
export const KEYED = id(workingName('keyed'));
/** Whether the row's key could not be read, so that it may be any of the keys that seem to be gone. */
export const KEY_UNREADABLE = id(workingName('key_unreadable'));

const unread = id(UNREAD);
const [COPY, RIVALS, IS_LATEST, PICKED] = ['copy', 'rivals', 'is_latest', 'picked'].map((name) =>
  id(workingName(name)),
) as [Sql, Sql, Sql, Sql];

export const IS_RAGGED = sql`coalesce(json_type(${unread}, '$.ragged') = 'OBJECT', false)`;

/** Whether a value of one of these columns did not fit its type. */
export function hasMisfit(columns: readonly Column[]): Sql {
  const misfits = sql`list_transform(json_extract_string(${unread}, '$.misfits[*].column'), lambda name: lower(name))`;
  return sql`coalesce(list_has_any(${misfits}, [${columns.map(({ name }) => foldName(name))}]), false)`;
}

/** The few rows that need a closer look. Every other row has a key of its own and was read whole. */
export interface Suspects {
  keys: Sql;
  /** All rows with those keys, with `FATE`, `KEYED`, `KEY_UNREADABLE` and `_dq_errors`. */
  rows: Sql;
}

/** Settles repeated, null and unreadable keys. `loaded.rows` has the column `UNREAD`. */
export async function judgeKeys(
  engine: Engine,
  loaded: Table,
  key: Key,
  keepLatest?: Column,
): Promise<Suspects | undefined> {
  const [first, another] = key.columns;
  const serial =
    !another && first?.type.kind === 'integer' && sql`(CASE WHEN ${unread} IS NULL THEN ${id(first.name)} END)`;
  if (serial && (await provablyUnique(engine, loaded.rows, serial))) return undefined;
  const keys = await engine.materialize(
    sql`SELECT ${namesOf(key.columns)} FROM (SELECT ${keyColumns(key)}, ${unread} FROM ${loaded.rows})
        GROUP BY ALL HAVING count(*) > 1 OR count(${unread}) > 0 OR ${isNullKey(key)}`,
  );
  if ((await engine.count(keys)) === 0) return undefined;
  const suspects = { columns: loaded.columns, rows: withKeysIn(loaded.rows, keys, key) };
  return { keys, rows: await engine.materialize(fates(suspects, key, keepLatest)) };
}

function fates({ columns, rows }: Table, key: Key, keepLatest?: Column): Sql {
  // Only the first column of a ragged line is filled, so its key is there exactly when it can be trusted.
  const unreadable = or([
    hasMisfit(key.columns),
    sql`${IS_RAGGED} AND (${key.columns.length > 1} OR ${isNullKey(key)})`,
  ]);
  const rivalry = sql`WINDOW rivalry AS (PARTITION BY ${keyValues(key)}, ${KEYED}, ${COPY} = 1)`;
  const latest =
    keepLatest && (keepLatest.type.kind === 'text' ? sql`lower(${id(keepLatest.name)})` : id(keepLatest.name));
  const numbered = sql`
    SELECT *, ${unreadable} AS ${KEY_UNREADABLE}, NOT ${unreadable} AND NOT ${isNullKey(key)} AS ${KEYED},
           row_number() OVER (PARTITION BY ${namesOf(columns)}, ${unread}) AS ${COPY}
    FROM ${rows}`;
  const ranked = sql`
    SELECT *, CASE WHEN ${KEYED} THEN count(*) OVER rivalry - 1 ELSE 0 END AS ${RIVALS},
           ${latest ? sql`${latest} IS NOT DISTINCT FROM max(${latest}) OVER rivalry` : false} AS ${IS_LATEST}
    FROM (${numbered}) ${rivalry}`;
  const picked = sql`
    SELECT *, ${RIVALS} > 0 AND count_if(${IS_LATEST}) OVER rivalry = 1 AND ${canRank(keepLatest)} AS ${PICKED}
    FROM (${ranked}) ${rivalry}`;
  const errors = sql`list_concat(${unreadErrors(unread)},
    CASE WHEN NOT ${KEYED} AND NOT ${KEY_UNREADABLE} THEN [${keyError('null-key', key, 'The key is null.')}] END,
    CASE WHEN ${RIVALS} > 0 AND NOT ${PICKED} THEN [${keyError('repeated-key', key, conflictMessage(keepLatest))}] END)`;
  return sql`
    SELECT ${namesOf(columns)}, ${unread}, ${KEYED}, ${KEY_UNREADABLE}, ${errors} AS _dq_errors,
           CASE WHEN ${COPY} > 1 OR (${PICKED} AND NOT ${IS_LATEST}) THEN 'duplicate'
                WHEN len(_dq_errors) > 0 THEN 'quarantined' ELSE 'stands' END AS ${FATE}
    FROM (${picked})`;
}

/** Whether the order of a key's rows is certain. */
function canRank(column: Column | undefined): Sql {
  if (!column) return sql`false`;
  const value = id(column.name);
  const read = sql`NOT bool_or(${IS_RAGGED} OR ${hasMisfit([column])}) OVER rivalry`;
  if (column.type.kind !== 'text') return read;
  const family = orderFamily(value);
  return sql`${read} AND count(${family}) OVER rivalry = count(${value}) OVER rivalry
    AND min(${family}) OVER rivalry = max(${family}) OVER rivalry`;
}

function conflictMessage(keepLatest: Column | undefined): string {
  const shared = 'Other rows have the same key and other values';
  if (!keepLatest) return `${shared}. Mend the export, or let "keep-latest" pick one.`;
  const mend = keepLatest.type.kind === 'text' ? ' It is text: declare its type, or its "date-format".' : '';
  return `${shared}, and "${keepLatest.name}" does not say which is the latest.${mend}`;
}

function keyError(check: string, key: Key, message: string): Sql {
  const column = key.columns.map(({ name }) => name).join(', ');
  return dqError({ check, id: check, column: sql`${column}`, message: sql`${message}` });
}
