// Runs a user's query in a DuckDB instance that can open only the files behind the query's views.
// https://duckdb.org/docs/stable/operations_manual/securing_duckdb/overview
//
// The locks hold for a whole instance and cannot be lifted, so that instance could not write `--out`. It leaves the rows in
// a scratch database instead, which keeps every type exact and need not fit in memory, and another engine reads them there.
import { hasName } from '../../model/columns';
import { type Column, type DataType, TEXT } from '../../model/data-type';
import { EngineError, InputError } from '../../model/errors';
import type { Engine, Table } from '../engine';
import { withoutNegativeZero } from '../negative-zero';
import { literalPath, parquetPathsIn } from '../parquet';
import { id, sql, type Sql } from '../sql';
import { typeSql } from '../types';

/** A column of the query's result. `value` is SQL for it over the result's `rows`. */
export interface ResultColumn extends Column {
  value: Sql;
}

export interface QueryResult {
  columns: ResultColumn[];
  rows: Sql;
}

const RESULT_DATABASE = id('__result');
const RESULT_TABLE = id('__result', 'main', 'rows');
const ROW_NUMBER_NAME = '_reconcile_row';
const ROW_NUMBER = id(ROW_NUMBER_NAME);

/** Columns are stored under their positions, so that none can hide DuckDB's `rowid`. */
const storedName = (at: number): Sql => id(`c${at}`);

/** Creates the views and the database at `resultFile`. Afterwards the engine can open no other file. */
export async function lockToViews(
  engine: Engine,
  views: ReadonlyMap<string, Table>,
  resultFile: string,
): Promise<void> {
  engine.preventReuse();
  for (const [name, { columns, rows }] of views) {
    await engine.run(sql`CREATE VIEW ${id(name)} AS SELECT ${columns.map((column) => id(column.name))} FROM ${rows}`);
  }
  const paths = [...views.values()].flatMap(({ rows }) => parquetPathsIn(rows));
  // DuckDB checks a path both before and after it has expanded it as a glob.
  const allowed = new Set([...paths, ...paths.map(literalPath)]);
  await engine.run(sql`
    ATTACH ${resultFile} AS ${RESULT_DATABASE};
    SET preserve_insertion_order = true;
    SET allowed_paths = [${[...allowed]}]::VARCHAR[];
    SET enable_external_access = false;
    SET lock_configuration = true`);
}

/** Finds the columns of the query's result. It reads no rows, so its errors quote no values. */
export async function bindQuery(engine: Engine, query: string): Promise<QueryResult> {
  // The table function `query` takes the text as a literal, and accepts nothing but one SELECT.
  const result = sql`query(${query})`;
  const columns = await engine.describe(result).catch((error: unknown) => {
    throw error instanceof EngineError && !error.transient ? failedQuery(error) : error;
  });
  if (
    hasName(
      columns.map(({ name }) => name),
      ROW_NUMBER_NAME,
    )
  ) {
    throw new InputError(`The name ${ROW_NUMBER_NAME} is reserved. Give that column of the result another.`);
  }
  return {
    columns: columns.map(({ name, type: found }, at) => {
      const type = hasUnnamedFields(found) ? TEXT : found;
      // The cast turns types that we lack, such as enums, into the text that `describe` reports for them.
      return { name, type, value: sql`CAST(${storedName(at)} AS ${typeSql(type)})` };
    }),
    rows: sql`${result} AS result(${columns.map((_, at) => storedName(at))})`,
  };
}

/** No output format has a form for a value such as `(1, 'a')`. */
function hasUnnamedFields(type: DataType): boolean {
  if (type.kind === 'list') return hasUnnamedFields(type.item);
  if (type.kind === 'map') return hasUnnamedFields(type.key) || hasUnnamedFields(type.value);
  return type.kind === 'struct' && type.fields.some((field) => field.name === '' || hasUnnamedFields(field.type));
}

/** DuckDB's message without its excerpt of the statement, which is ours and not what the user wrote. */
export function failedQuery({ message }: EngineError): InputError {
  return new InputError(`The query failed. ${message.replace(/\s*\nLINE \d+:[^]*/, '')}`);
}

/** Runs the query, and leaves its rows in the file that `lockToViews` was given. */
export async function storeResult(engine: Engine, { columns, rows }: QueryResult): Promise<void> {
  const values = columns.map(
    (column, at) => sql`${withoutNegativeZero(column.value, column, [])} AS ${storedName(at)}`,
  );
  await engine.run(sql`CREATE TABLE ${RESULT_TABLE} AS SELECT ${values} FROM ${rows}`);
  await engine.run(sql`DETACH ${RESULT_DATABASE}`);
}

/** Opens the rows that another engine stored. `orderBy` gives them in the order of the query. */
export async function openResult(
  engine: Engine,
  resultFile: string,
  columns: readonly Column[],
): Promise<{ table: Table; orderBy: Sql }> {
  engine.preventReuse();
  await engine.run(sql`ATTACH ${resultFile} AS ${RESULT_DATABASE} (READ_ONLY)`);
  const values = columns.map(({ name }, at) => sql`${storedName(at)} AS ${id(name)}`);
  return {
    table: {
      columns: columns.map(({ name, type }) => ({ name, type })),
      rows: sql`(SELECT ${values}, rowid AS ${ROW_NUMBER} FROM ${RESULT_TABLE})`,
    },
    orderBy: ROW_NUMBER,
  };
}
