import { isDeepStrictEqual } from 'node:util';
import { findColumn, sameName } from '../../model/columns';
import { type Column, isInstant, isNumber, NULL, sameType, spellingOf, typeName } from '../../model/data-type';
import { present } from '../../model/errors';
import type { Engine, Table } from '../../sql/engine';
import { spool } from '../../sql/spool';
import { and, id, sql, type Sql } from '../../sql/sql';
import { typeSql } from '../../sql/types';
import { type Opened, type OpenTable, type Both, typeTogether } from '../../datasets/open';
import { matches } from '../../sql/reading/patterns';
import { unlessListed } from '../../datasets/typing/conversion';
import type { Lines } from './lines';
import { fieldPattern, holdsPlainValues, plainLinePattern, recordPattern } from './plain-line';

/** With fewer of the lines in common, sifting costs more than it saves. */
const LEAST_SHARE = 0.4;
export interface Sifted {
  /** The rows that are left, typed as the whole files would be. */
  tables: Both<OpenTable>;
  /** The key of each pair of lines that was set aside. They are pairs of rows only if no other row has that key. */
  shared: Table;
}

export interface Side extends Opened {
  lines: Lines;
  head: Sql;
}

/** Undefined where setting lines aside does not pay, or could change a type. */
export async function sift(engine: Engine, sides: Both<Side>, key: readonly string[]): Promise<Sifted | undefined> {
  const [base, other] = sides;
  const guess = await typeLines(engine, sides, [base.head, other.head]);
  const places = key.map((name) => guess?.fields.findIndex((field) => sameName(field.name, name)) ?? -1);
  // A plain line may hold anything in a column of text, which must then have nothing more to learn on either side.
  if (!guess?.tables.every(({ plain }) => plain?.conclusive) || places.includes(-1)) return undefined;
  const { delimiter, quote } = base.lines;
  const nulls = base.spec['null-values'] ?? [];
  const types = guess.fields.map(({ type }) => type);
  const pattern = plainLinePattern(types, { delimiter, quote, nulls, key: places });
  if (!pattern || !(await mostlyShared(engine, sides, pattern))) return undefined;

  const fieldAt = (place: number): Column => present(guess.fields[place], 'a guessed field');
  const columns = places.map(fieldAt);
  const keys = places.map((place, at) => {
    const text = sql`regexp_extract(line, ${fieldPattern(base.lines, place)}, 1)`;
    const value = unlessListed(text, nulls);
    return sql`try_cast(${value} AS ${typeSql(fieldAt(place).type)}) AS ${keyName(at)}`;
  });
  const joined = await joinLines(engine, sides, pattern, keys);
  if (!joined) return undefined;

  const left = (side: Sql): Sql => sql`(SELECT ${side} AS line FROM ${joined} WHERE ${side} IS NOT NULL)`;
  const rest = await typeLines(engine, sides, [left(sql`base`), left(sql`other`)]);
  const holds = ({ type }: Column, at: number): boolean =>
    (places.includes(at) ? sameType : holdsPlainValues)(type, fieldAt(at).type);
  if (!rest?.fields.every(holds)) return undefined;
  // A column that became text is compared by what most of its values are, and the lines set aside would count.
  const tipped = ({ name, type }: Column): boolean => {
    const { holds: content, numbers } = spellingOf(type);
    const guessed = findColumn(guess.fields, name)?.type ?? NULL;
    const valued = isNumber(guessed) ? content === 'numbers' && /plain|point/.test(numbers) : content === 'times';
    return type.kind === 'text' && (isNumber(guessed) || isInstant(guessed)) && !valued;
  };
  if (rest.tables.some((table) => table.columns.some(tipped))) return undefined;
  const named = columns.map(({ name }, at) => sql`${keyName(at)} AS ${id(name)}`);
  const rows = sql`(SELECT ${named} FROM ${joined} WHERE base IS NULL AND other IS NULL)`;
  return { tables: rest.tables, shared: { columns, rows } };
}

const keyName = (at: number): Sql => id(`key${at}`);

/** Types some lines of each side. Undefined unless a plain line would then mean the same on both. */
async function typeLines(
  engine: Engine,
  sides: Both<Side>,
  some: Both<Sql>,
): Promise<{ tables: Both<OpenTable>; fields: Column[] } | undefined> {
  const whole = matches(sql`line`, recordPattern(sides[0].lines));
  if ((await engine.count(sql`(FROM ${some[0]} UNION ALL FROM ${some[1]}) WHERE NOT ${whole}`)) > 0) return undefined;
  async function only({ source, spec, key, showValues, lines }: Side, kept: Sql): Promise<Opened> {
    const { name, fields, delimiter } = present(source.pieces[0], 'the piece of a file');
    return {
      spec,
      key,
      showValues,
      source: { ...source, pieces: [{ name, fields, delimiter, rows: await lines.split(kept) }] },
    };
  }
  const tables = await typeTogether(engine, [await only(sides[0], some[0]), await only(sides[1], some[1])]);
  const [first, second] = tables.map(({ columns, plain }) => ({
    types: columns.map(({ name, type }) => [name, typeName(type)]),
    fields: plain?.fields,
  }));
  return first?.fields && isDeepStrictEqual(first, second) ? { tables, fields: first.fields } : undefined;
}

/** Looks for the other side's first lines in the base, and stops when it has found enough. */
async function mostlyShared(engine: Engine, [base, other]: Both<Side>, pattern: string): Promise<boolean> {
  const enough = Math.ceil((await engine.count(other.head)) * LEAST_SHARE);
  const wanted = await engine.materialize(sql`FROM ${other.head} WHERE ${matches(sql`line`, pattern)}`);
  if ((await engine.count(wanted)) < enough) return false;
  // DuckDB takes a CSV file for small, and would build a plain semi-join's hash table on it.
  const found = sql`(FROM ${base.lines.rows} WHERE coalesce(line IN (FROM ${wanted}), false) LIMIT ${enough})`;
  return (await engine.count(found)) === enough;
}

/**
 * A row with the key of each plain line that both sides have, and one for every other line, in `base` or `other`.
 * The first lines are never set aside, so that the types of the rest hold them. Undefined if repeated lines multiply.
 */
async function joinLines(
  engine: Engine,
  [base, other]: Both<Side>,
  pattern: string,
  keys: readonly Sql[],
): Promise<Sql | undefined> {
  const heads = sql`(FROM ${base.head} UNION ALL FROM ${other.head})`;
  const { length } = await engine.one<{ length: number }>(sql`SELECT avg(strlen(line)) AS length FROM ${heads}`);
  const most = Math.ceil((2 * (base.lines.bytes + other.lines.bytes)) / length);
  const isPlain = and([matches(sql`line`, pattern), sql`line NOT IN ${heads}`]);
  const sorted = sql`(SELECT CASE WHEN is_plain THEN line END AS plain, CASE WHEN NOT is_plain THEN line END AS odd
    FROM (SELECT line, ${isPlain} AS is_plain FROM ${base.lines.rows}))`;
  const joined = await spool(
    engine,
    sql`SELECT CASE WHEN line IS NULL THEN coalesce(plain, odd) END AS base, CASE WHEN plain IS NULL THEN line END AS other,
        ${keys}
      FROM ${other.lines.rows} FULL JOIN ${sorted} ON line = plain LIMIT ${most}`,
  );
  return (await engine.count(joined)) < most ? joined : undefined;
}
