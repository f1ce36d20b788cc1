// Applies the option `where` to a partial export, which has only the rows that changed. A delete often has nothing but
// its key, and a truncate not even that. A condition on their other cells cannot judge them, and dropping them would
// keep the deleted rows for good.
import { columnsNotIn, hasName } from '../../model/columns';
import type { Column } from '../../model/data-type';
import type { DatasetSpec } from '../../model/dataset';
import type { Engine } from '../../sql/engine';
import { parseCondition } from '../../sql/expression';
import { and, id, sql, type Sql } from '../../sql/sql';
import { typeSql } from '../../sql/types';
import type { Placeholders } from '../placeholders';
import { filtered } from '../typing/query';
import { orReadsPlaceholder } from './unchanged-inputs';

/** In a delete, Debezium fills a column that allows no null with the empty text, zero, false or the start of 1970. */
const DEBEZIUM_FILLER = String.raw`|0(\.0+)?|false|1970-01-01([ T]00:00:00(\.0+)?(Z|\+00)?)?`;

interface PartialExport {
  spec: DatasetSpec;
  /** The export's columns, with the derived ones. */
  columns: readonly Column[];
  /** The table's columns so far. An export of deletes alone may lack them. */
  established: readonly Column[];
  /** Says which cells stand for an unchanged value, and which rows are deletes or truncates. */
  placeholders: Placeholders;
}

/** Gives a function that adds the condition `where` to the query of the export's rows. */
export async function bindPartialFilter(
  engine: Engine,
  where: string,
  { spec, columns, established, placeholders }: PartialExport,
): Promise<(query: Sql) => Sql> {
  const lacking = columnsNotIn(established, columns);
  const condition = await parseCondition(engine, where, [...columns, ...lacking], 'The option where');
  const isRead = ({ name }: Column): boolean => condition.text.includes(id(name).text);
  const absent = lacking.filter(isRead);

  const filler = spec.cdc?.tool === 'debezium' ? DEBEZIUM_FILLER : '';
  const emptyCells = [...columns, ...absent]
    .filter((column) => isRead(column) && !hasName(placeholders.except, column.name))
    .map(({ name }) => sql`regexp_full_match(coalesce(${id(name)}::VARCHAR, ''), ${filler})`);
  const isUndecided = sql`((${condition}) IS NULL OR ${emptyCells.length > 0 ? and(emptyCells) : false})`;
  // Where a column is absent, the other rows stay too, so that it is judged like any missing column.
  const mayLackValues = absent.length > 0 ? true : placeholders.marksRemoval(columns);
  const keeps = sql`CASE WHEN ${orReadsPlaceholder(condition, columns)} THEN true WHEN ${mayLackValues} THEN ${isUndecided} END`;
  if (absent.length === 0) return (query) => filtered(query, keeps, columns);

  const nulls = absent.map(({ name, type }) => sql`NULL::${typeSql(type)} AS ${id(name)}`);
  return (query) => sql`SELECT * EXCLUDE (${absent.map(({ name }) => id(name))})
    FROM (${filtered(sql`SELECT *, ${nulls} FROM (${query})`, keeps, columns)})`;
}
