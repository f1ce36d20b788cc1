import { quoteNames } from '../../model/columns';
import type { DatasetSpec } from '../../model/dataset';
import { InputError, present } from '../../model/errors';
import { or, sql } from '../../sql/sql';
import { objectsPiece } from '../objects';
import { cell, checkNames, headerFields } from '../source';
import { eachFile, type LocalFile } from './file-format';
import { findHeader } from './header';
import { type Cell, readWorkbook } from './workbook';

const HEAD_ROWS = 200;

async function readSheet(
  file: LocalFile,
  wanted: DatasetSpec['sheet'],
  warn: (message: string) => void,
): Promise<Cell[][]> {
  const sheets = await readWorkbook(file);
  const names = quoteNames(sheets.map(({ sheet }) => sheet));
  const filled = sheets.filter(({ data }) => data.length > 0);
  if (wanted === undefined) {
    if (filled.length > 1)
      warn(`${file.name} has the sheets ${names}, and the first with data was read. Choose with the option sheet.`);
    return filled[0]?.data ?? [];
  }
  const found =
    sheets.find(({ sheet }) => sheet.toLowerCase() === String(wanted).toLowerCase()) ?? sheets[Number(wanted) - 1];
  if (!found)
    throw new InputError(`${file.name} has no sheet ${JSON.stringify(wanted)}. Use one of its sheets: ${names}.`);
  return found.data;
}

export const readXlsx = eachFile(async (engine, file, spec, warn) => {
  const rows = (await readSheet(file, spec.sheet, warn)).slice(spec.skip);
  const head = rows.slice(0, HEAD_ROWS).map((row) => row.map((value) => String(value ?? '')));
  const place = findHeader(head, { titles: spec.skip === undefined });
  if (!place)
    throw new InputError(`${file.name} is empty: the sheet has no header row. Check that the export is complete.`);
  if (place.doubtful)
    warn(`The header of ${file.name} was taken to be row ${place.at + 1}. If it is another, set the option skip.`);
  const fields = headerFields(head[place.at] ?? []);
  checkNames(
    fields.map(({ name }) => name),
    file.name,
  );

  // The first row, all null, gives an empty sheet its columns. It is left out again below.
  const body = [[], ...rows.slice(place.at + 1)].map((row) =>
    Object.fromEntries(fields.map((_, at) => [`c${at}`, row[at] ?? null])),
  );
  const piece = present(await objectsPiece(engine, body, file.name), 'the rows of a sheet');
  const filled = or(fields.map((_, at) => sql`${cell(at)} IS NOT NULL`));
  return {
    name: file.name,
    fields: fields.map((field, at) => ({ ...field, quoted: piece.fields[at]?.quoted })),
    rows: sql`(SELECT * FROM ${piece.rows} WHERE ${filled})`,
  };
});
