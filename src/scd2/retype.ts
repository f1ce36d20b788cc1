import { convert } from '../datasets/convert';
import { findColumn, quoteNames } from '../model/columns';
import { type Column, sameType, typeName } from '../model/data-type';
import { InputError } from '../model/errors';
import { plural } from '../model/text';
import type { Engine, Table } from '../sql/engine';
import { id, sql, type Sql } from '../sql/sql';
import { nullOf } from '../sql/types';
import { type Key, keyValues, namesOf } from './key';

/** The rows with `columns` in place of the table's. A new column is null; columns that neither lists pass through. */
export function retyped(table: Table, columns: readonly Column[]): Sql {
  const replaced = columns.flatMap(({ name, type }) => {
    const was = findColumn(table.columns, name);
    return was && !sameType(was.type, type) ? [sql`${convert(id(name), was.type, type).value} AS ${id(name)}`] : [];
  });
  const added = columns.filter(({ name }) => !findColumn(table.columns, name));
  const all = replaced.length > 0 ? sql`* REPLACE (${replaced})` : sql`*`;
  return sql`(SELECT ${[all, ...added.map(({ name, type }) => sql`${nullOf(type)} AS ${id(name)}`)]} FROM ${table.rows})`;
}

/** Refuses a new type that some stored value does not fit. `stored` holds every row version. */
export async function refuseLostValues(engine: Engine, stored: Table, was: Column, is: Column): Promise<void> {
  const value = id(was.name);
  const { lost, example } = await engine.one<{ lost: string; example: string }>(
    sql`SELECT count(*) AS lost, min(${value}::VARCHAR) AS example FROM ${stored.rows}
        WHERE ${value} IS NOT NULL AND NOT ${convert(value, was.type, is.type).fits}`,
  );
  if (Number(lost) === 0) return;
  const message = (such: string): string =>
    `The column "${was.name}" cannot go from ${typeName(was.type)} to ${typeName(is.type)}: ` +
    `${plural(Number(lost), 'stored value')}${such} would be lost. Declare a type that holds them, such as string.`;
  throw new InputError(message(`, such as ${JSON.stringify(example)},`), { safeMessage: message('') });
}

/** Refuses to go on with a `key` under which two of the stored keys are one. */
export async function refuseMergedKeys(engine: Engine, stored: Table, key: Key, cause: string): Promise<void> {
  const keys = { ...stored, rows: sql`(SELECT DISTINCT ${namesOf(key.columns)} FROM ${stored.rows})` };
  const merged = await engine.count(
    sql`(SELECT 1 FROM ${retyped(keys, key.columns)} GROUP BY ${keyValues(key)} HAVING count(*) > 1)`,
  );
  if (merged === 0) return;
  throw new InputError(
    `With ${cause}, stored rows with different values of ${quoteNames(key.columns.map(({ name }) => name))} would merge ` +
      `into ${plural(merged, 'key')}. Take that setting back, or give the job a new name to start a new table.`,
  );
}
