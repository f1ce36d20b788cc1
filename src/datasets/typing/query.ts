// Builds the query that reads a dataset as typed rows, from the plans of its columns. Each piece (a group of files with
// the same layout) gets a SELECT of its own.
import { type Column } from '../../model/data-type';
import { UNREAD } from '../../model/dataset';
import { withoutNegativeZero } from '../../sql/negative-zero';
import { id, join, or, sql, type Sql } from '../../sql/sql';
import { nullOf, typeSql } from '../../sql/types';
import { type Piece, RAGGED, type Source } from '../source';
import type { ColumnPlan } from './plan';

interface PlannedDataset {
  source: Source;
  plans: readonly ColumnPlan[];
  /** The names of the key's columns. */
  key?: readonly string[];
}

export function plannedColumns(plans: readonly ColumnPlan[]): Column[] {
  return plans.filter(({ omitted }) => !omitted).map(({ outline, type }) => ({ name: outline.name, type }));
}

/**
 * Selects the typed columns and the `UNREAD` column, which lists each row's misfits: the values that did not fit their
 * type.
 */
export function typedQuery({ source, plans, key = [] }: PlannedDataset): Sql {
  return join(
    source.pieces.map((piece) => pieceQuery(piece, plans, key)),
    ' UNION ALL ',
  );
}

function pieceQuery(piece: Piece, plans: readonly ColumnPlan[], key: readonly string[]): Sql {
  const columns = plans.map((plan, at) => ({ ...plan, typed: id(`t${at}`), conversion: plan.conversions.get(piece) }));
  const misfits = columns.flatMap(({ outline, typed, conversion }) => {
    if (!conversion?.fallible) return [];
    const original = conversion.slot.value;
    const when = sql`${typed} IS NULL AND ${original} IS NOT NULL`;
    const entry = sql`{'column': ${outline.name}, 'value': ${original}::VARCHAR, 'message': ${conversion.misfitMessageSql}}`;
    return [{ when, entry: sql`CASE WHEN ${when} THEN ${entry} END` }];
  });
  const report = sql`to_json({misfits: list_filter([${misfits.map(({ entry }) => entry)}], lambda m: m IS NOT NULL)})`;
  const unread =
    misfits.length === 0
      ? RAGGED
      : sql`coalesce(${RAGGED}, CASE WHEN ${or(misfits.map(({ when }) => when))} THEN ${report}::VARCHAR END)`;
  // A conversion's `shortcut` is a plain cast (`guess`) with a test that it was exact (`holds`). The cast is computed
  // once in an inner query, and the slower full conversion runs only where the test fails.
  const guesses: Sql[] = [];
  const converted = columns.map(({ type, typed, conversion }) => {
    if (!conversion?.shortcut) return sql`${conversion?.value ?? nullOf(type)} AS ${typed}`;
    const guess = id(`guess${guesses.length}`);
    guesses.push(sql`${conversion.shortcut.guess} AS ${guess}`);
    return sql`CASE WHEN ${conversion.shortcut.holds(guess)} THEN ${guess}::${typeSql(type)} ELSE ${conversion.value} END AS ${typed}`;
  });
  const guessed = sql`(SELECT ${[sql`*`, ...guesses]} FROM ${piece.rows})`;
  const named = columns
    .filter(({ omitted }) => !omitted)
    .map(
      ({ outline: { name }, type, typed }) => sql`${withoutNegativeZero(typed, { name, type }, key)} AS ${id(name)}`,
    );
  return sql`SELECT ${[...named, ...(piece.carried ?? []), sql`${unread} AS ${id(UNREAD)}`]} FROM (SELECT *, ${converted} FROM ${guessed})`;
}

/**
 * A query a fifth as long as `typedQuery` that gives the same rows, or fails at the first value that is not plainly
 * written. It is for wide tables, whose full query takes DuckDB longer to plan than to run.
 */
export function plainCastsQuery({ source, plans, key = [] }: PlannedDataset): Sql {
  const queries = source.pieces.map((piece) => {
    const values = plans.map((plan) => {
      const column = { name: plan.outline.name, type: plan.type };
      return sql`${withoutNegativeZero(plainCast(piece, plan), column, key)} AS ${id(column.name)}`;
    });
    return sql`SELECT ${[...values, ...(piece.carried ?? [])]}, ${RAGGED} AS ${id(UNREAD)} FROM ${piece.rows}`;
  });
  return join(queries, ' UNION ALL ');
}

function plainCast(piece: Piece, { type, conversions }: ColumnPlan): Sql {
  const conversion = conversions.get(piece);
  if (!conversion?.fallible) return conversion?.value ?? nullOf(type);
  const { shortcut, slot } = conversion;
  const value = shortcut ? sql`${shortcut.guess}::${typeSql(type)}` : conversion.value;
  const fits = shortcut ? shortcut.holds(shortcut.guess) : sql`(${value}) IS NOT NULL`;
  return sql`CASE WHEN ${fits} THEN ${value} WHEN ${slot.value} IS NOT NULL THEN error('') END`;
}

/** The names of the columns that have a misfit in a row's UNREAD, as a list. */
export const MISFIT_COLUMNS = sql`json_extract_string(${id(UNREAD)}, '$.misfits[*].column')`;

/**
 * Applies the option `where`. A row is kept if the condition names a column that could not be read, so that it is
 * reported and not lost.
 */
export function filtered(query: Sql, condition: Sql, columns: readonly Column[]): Sql {
  const words = (text: string): string =>
    ` ${text
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_]+/gu, ' ')
      .trim()} `;
  const mentioned = columns.map(({ name }) => name).filter((name) => words(condition.text).includes(words(name)));
  const lacksNeededValue = sql`json_exists(${id(UNREAD)}, '$.ragged') OR list_has_any(${MISFIT_COLUMNS}, [${mentioned}]::VARCHAR[])`;
  return sql`SELECT * FROM (${query}) WHERE CASE WHEN ${id(UNREAD)} IS NOT NULL AND (${lacksNeededValue}) THEN true ELSE ${condition} END`;
}
