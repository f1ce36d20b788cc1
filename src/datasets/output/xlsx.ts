import writeXlsxFile, { type Cell } from 'write-excel-file/node';
import { quoteNames } from '../../model/columns';
import { type Column, isNumber } from '../../model/data-type';
import { InputError } from '../../model/errors';
import { formatCount } from '../../model/text';
import type { Engine, Table } from '../../sql/engine';
import { id, sql, type Sql } from '../../sql/sql';
import { LIMITS } from '../limits';
import { orderedRows, textOf } from './spelling';

// Excel's own limits.
const MAX_ROWS = 1_048_575;
const MAX_CELL_LENGTH = 32_767;
const MAX_DIGITS = 15;

/** Characters that XML cannot hold, and text that looks like their escape, are written as `_xHHHH_`. */
function textCell(text: string): Cell {
  const escape = (character: string): string =>
    `_x${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}_`;
  return {
    type: String,
    value: text.replace(/_(?=x[\dA-Fa-f]{4}_)|(?![\t\n])[\p{Cc}\ufdd0-\ufdef\ufffd-\uffff]/gu, escape),
    format: '@',
  };
}

/** A number or a date is a cell of that type only if Excel holds it exactly. Everything else is text. */
function cellOf(text: string | null, { name, type }: Column): Cell {
  if (text === null) return null;
  if (text.length > MAX_CELL_LENGTH) {
    throw new InputError(
      `A value of the column ${quoteNames([name])} is longer than the ${formatCount(MAX_CELL_LENGTH)} characters ` +
        'that a cell of a workbook can hold. Use the format csv or parquet.',
    );
  }
  if (type.kind === 'boolean') return text === 'true';
  if (type.kind === 'date' && /^(19(?!00)|[2-9]\d)\d\d-\d\d-\d\d$/.test(text)) {
    return { type: Date, value: new Date(text), format: 'yyyy-mm-dd' };
  }
  const exact = type.kind === 'float' || text.replace(/\D/g, '').replace(/^0+|0+$/g, '').length <= MAX_DIGITS;
  return isNumber(type) && exact && Number.isFinite(Number(text)) ? Number(text) : textCell(text);
}

export async function workbookOf(engine: Engine, table: Table, orderBy?: Sql): Promise<Buffer> {
  const { columns } = table;
  const count = await engine.count(table.rows);
  if (count > MAX_ROWS || count * columns.length > LIMITS.writtenCells) {
    throw new InputError(
      `${formatCount(count)} rows of ${formatCount(columns.length)} columns are too many for a workbook: the limits are ` +
        `${formatCount(MAX_ROWS)} rows and ${formatCount(LIMITS.writtenCells)} cells. Use the format csv or parquet.`,
    );
  }
  const rows = await engine.all<{ texts: (string | null)[] }>(
    sql`SELECT [${columns.map(({ name, type }) => textOf(id(name), type))}] AS texts FROM (${orderedRows(table, orderBy)})`,
  );
  const body = rows.map(({ texts }) => columns.map((column, at) => cellOf(texts[at] ?? null, column)));
  return writeXlsxFile([columns.map(({ name }) => textCell(name)), ...body], { stickyRowsCount: 1 }).toBuffer();
}
