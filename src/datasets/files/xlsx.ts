import { readFile } from 'node:fs/promises';
import { unzipSync } from 'fflate';
import readXlsxFile from 'read-excel-file/node';
import { quoteNames } from '../../model/columns';
import type { DatasetSpec } from '../../model/dataset';
import { InputError, present } from '../../model/errors';
import { or, sql } from '../../sql/sql';
import { LIMITS } from '../limits';
import { objectsPiece } from '../objects';
import { cell, checkNames, headerFields } from '../source';
import { eachFile, type LocalFile } from './file-format';
import { findHeader } from './header';

type Cell = string | number | bigint | boolean | Date | null;

const HEAD_ROWS = 200;

/** A cell holds a float, written with up to 17 digits. Some programs write longer integers, and those are kept. */
const parseNumber = (text: string): number | bigint => (/^-?\d{16,}$/.test(text) ? BigInt(text) : Number(text));

function checkSize(file: LocalFile, bytes: Buffer): void {
  let size = 0;
  // The filter sees each entry of the archive's directory, and lets none be unpacked.
  unzipSync(bytes, { filter: ({ originalSize }) => (size += originalSize) < 0 });
  if (size <= LIMITS.workbookBytes) return;
  throw new InputError(
    `${file.name} unpacks to more than ${LIMITS.workbookBytes / 1e6} MB, the limit for a workbook. Save the sheet as CSV.`,
  );
}

async function readSheets(file: LocalFile): Promise<{ sheet: string; data: Cell[][] }[]> {
  const bytes = await readFile(file.path);
  try {
    checkSize(file, bytes);
    return (await readXlsxFile(bytes, { trim: false, parseNumber })) as unknown as { sheet: string; data: Cell[][] }[];
  } catch (cause) {
    if (cause instanceof InputError) throw cause;
    throw new InputError(
      `${file.name} is cut short, damaged, encrypted or not an xlsx workbook. Save it again as .xlsx, without a password.`,
      { cause },
    );
  }
}

async function readSheet(
  file: LocalFile,
  wanted: DatasetSpec['sheet'],
  warn: (message: string) => void,
): Promise<Cell[][]> {
  const sheets = await readSheets(file);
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

/** A workbook's times have no zone, and a date is a time at midnight. */
function plainValue(value: Cell | undefined): Exclude<Cell, Date> {
  if (typeof value !== 'object' || value === null) return value === undefined || value === '' ? null : value;
  // The reader cuts to milliseconds, which leaves a whole second one short.
  const time = new Date(value.getTime() + (value.getUTCMilliseconds() === 999 ? 1 : 0));
  // Excel keeps a time of day alone as a moment of the day before its calendar begins.
  return time.toISOString().replace(/^1899-12-3[01]T|(T00:00:00)?(\.000)?Z$/g, '');
}

export const readXlsx = eachFile(async (engine, file, spec, warn) => {
  const rows = (await readSheet(file, spec.sheet, warn)).slice(spec.skip).map((row) => row.map(plainValue));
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
    Object.fromEntries(fields.map((_, at) => [`c${at}`, row[at]])),
  );
  const piece = present(await objectsPiece(engine, body, file.name), 'the rows of a sheet');
  const filled = or(fields.map((_, at) => sql`${cell(at)} IS NOT NULL`));
  return {
    name: file.name,
    fields: fields.map((field, at) => ({ ...field, quoted: piece.fields[at]?.quoted })),
    rows: sql`(SELECT * FROM ${piece.rows} WHERE ${filled})`,
  };
});
