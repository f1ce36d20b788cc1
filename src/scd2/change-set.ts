// A change set lists the inserts (`I`), updates (`U`) and deletes (`D`) that turn one set of rows into another.
import { type Column, type DataType, sameType, TEXT, widerType } from '../model/data-type';
import type { Engine, Table } from '../sql/engine';
import { and, id, or, sql, type Sql } from '../sql/sql';
import { cast, nullOf } from '../sql/types';
import { countByFlag, OVERWRITTEN, workingName } from '../table';
import type { ColumnRule } from './change-rules';

export interface Deletion {
  /**
   * A condition on the SQL alias `earlier`: whether that row is deleted if no later row has its key. If undefined, a
   * missing key deletes nothing.
   */
  absent?: Sql;
  /** A condition on the SQL alias `later`: whether that row is a delete marker. */
  marked?: Sql;
}

/** A column that is true on both sides of the join, and so is null where a side has no row. */
const HERE = workingName('here');
const earlier = ({ before }: ColumnRule): Sql => id('earlier', before.name);
const later = ({ after }: ColumnRule): Sql => id('later', after.name);

/** A type that holds the values of both sides, since a delete shows the earlier row's values. */
function shownType({ before, after }: ColumnRule): DataType {
  return widerType(after.type, before.type) ?? TEXT;
}

function changeSetColumns(rules: readonly ColumnRule[]): Column[] {
  return [
    { name: '_etl_flag', type: TEXT },
    ...rules.map((rule) => ({ name: rule.after.name, type: shownType(rule) })),
    { name: '_changed_columns', type: { kind: 'list', item: TEXT } },
    { name: '_before', type: { kind: 'struct', fields: rules.map((rule) => rule.before) } },
  ];
}

/** The names of the compared columns that differ, as a list. */
export function changedColumns(
  rules: readonly ColumnRule[],
  before: (rule: ColumnRule) => Sql,
  after: (rule: ColumnRule) => Sql,
): Sql {
  const names = rules
    .filter((rule) => rule.role === 'compared')
    .map((rule) => sql`CASE WHEN NOT ${rule.same(before(rule), after(rule))} THEN ${rule.after.name} END`);
  return sql`list_filter([${names}]::VARCHAR[], lambda name: name IS NOT NULL)`;
}

/** The join condition on the key, between the SQL aliases `earlier` and `later`. */
export function keysMatch(rules: readonly ColumnRule[]): Sql {
  return and(rules.filter(({ role }) => role === 'key').map((rule) => rule.same(earlier(rule), later(rule))));
}

/**
 * Compares two tables with unique keys in one join. Gives only the changed rows, flagged `I`, `U` or `D`, or
 * `OVERWRITTEN` if only `overwrite` columns differ. The `_before` of such a row has only those columns, since the row
 * itself has the earlier values of the others.
 */
export function changeSet(before: Sql, after: Sql, rules: readonly ColumnRule[], deletion: Deletion): Table {
  const sameIn = (role: ColumnRule['role']): Sql =>
    and(rules.filter((rule) => rule.role === role).map((rule) => rule.same(earlier(rule), later(rule))));
  const flag = sql`CASE
    WHEN ${id('later', HERE)} IS NULL THEN CASE WHEN ${deletion.absent ?? false} THEN 'D' END
    WHEN ${deletion.marked ?? false} THEN CASE WHEN ${id('earlier', HERE)} THEN 'D' END
    WHEN ${id('earlier', HERE)} IS NULL THEN 'I'
    WHEN NOT ${sameIn('compared')} THEN 'U'
    WHEN NOT ${sameIn('overwrite')} THEN ${OVERWRITTEN} END`;
  const joined = sql`
    SELECT ${flag} AS flag,
           ${rules.map((rule, at) => sql`${earlier(rule)} AS ${id(`b${at}`)}, ${later(rule)} AS ${id(`a${at}`)}`)}
    FROM (SELECT *, true AS ${id(HERE)} FROM ${after}) later
    ${deletion.absent ? sql`FULL` : sql`LEFT`} JOIN (SELECT *, true AS ${id(HERE)} FROM ${before}) earlier
      ON ${keysMatch(rules)}`;

  const was = (rule: ColumnRule): Sql => id('joined', `b${rules.indexOf(rule)}`);
  const is = (rule: ColumnRule): Sql => id('joined', `a${rules.indexOf(rule)}`);
  const hasOverwrites = rules.some(({ role }) => role === 'overwrite');
  const values = rules.map((rule) => {
    const old = cast(was(rule), rule.before.type, shownType(rule));
    const fresh = cast(is(rule), rule.after.type, shownType(rule));
    return sql`CASE WHEN ${keepsEarlierValue(rule, hasOverwrites)} THEN ${old} ELSE ${fresh} END AS ${id(rule.after.name)}`;
  });
  const earlierValues = rules.map((rule) => {
    const onlyOfUpdates = hasOverwrites && rule.role !== 'overwrite';
    return sql`${rule.before.name}: ${onlyOfUpdates ? sql`CASE WHEN joined.flag = 'U' THEN ${was(rule)} END` : was(rule)}`;
  });
  return {
    columns: changeSetColumns(rules),
    rows: sql`(
      SELECT joined.flag AS _etl_flag, ${values},
             CASE WHEN joined.flag = 'U' THEN ${changedColumns(rules, was, is)} ELSE [] END AS _changed_columns,
             CASE WHEN joined.flag IN ('U', ${OVERWRITTEN}) THEN {${earlierValues}} END AS _before
      FROM (${joined}) joined WHERE joined.flag IS NOT NULL)`,
  };
}

/** A change set that inserts all of these rows. */
export function asInserts({ columns, rows }: Table): Sql {
  const fields = columns.map(({ name, type }) => ({ name, type }));
  return sql`(SELECT 'I' AS _etl_flag, ${fields.map(({ name }) => id(name))}, []::VARCHAR[] AS _changed_columns,
    ${nullOf({ kind: 'struct', fields })} AS _before FROM ${rows})`;
}

function keepsEarlierValue(rule: ColumnRule, hasOverwrites: boolean): Sql {
  // With `ignore-spaces`, a key may arrive with other spaces. It keeps the text with which it was first stored.
  if (rule.role === 'key' && sameType(rule.before.type, rule.after.type)) return sql`joined.flag <> 'I'`;
  const isDeleted = sql`joined.flag = 'D'`;
  return hasOverwrites && rule.role !== 'overwrite' ? or([isDeleted, sql`joined.flag = ${OVERWRITTEN}`]) : isDeleted;
}

/** `byColumn` says how many updates changed each column. */
export async function countChanges(
  engine: Engine,
  changes: Sql,
): Promise<{ inserted: number; updated: number; deleted: number; byColumn: [column: string, updates: number][] }> {
  const { inserted, updated, deleted } = await countByFlag(engine, changes);
  const columns = await engine.all<{ name: string; updates: number }>(
    sql`SELECT name, count(*)::DOUBLE AS updates FROM (SELECT unnest(_changed_columns) AS name FROM ${changes})
        GROUP BY name ORDER BY name`,
  );
  return { inserted, updated, deleted, byColumn: columns.map(({ name, updates }) => [name, updates]) };
}
