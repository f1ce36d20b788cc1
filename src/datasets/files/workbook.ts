import { readFile } from 'node:fs/promises';
import { unzipSync, type Unzipped, zipSync } from 'fflate';
import readXlsxFile from 'read-excel-file/node';
import { InputError } from '../../model/errors';
import { LIMITS } from '../limits';
import type { LocalFile } from './file-format';

/** A time is ISO 8601 text without a zone, and a date has no time of day. */
export type Cell = string | number | bigint | boolean | null;

export interface Sheet<Value = Cell> {
  sheet: string;
  data: Value[][];
}

const DAY_MS = 86_400_000;
/** The reader would make an error such as #N/A null, and take an ISO time for one in this machine's zone. */
const ERROR_OR_ISO_TYPE = /(<(?:\w+:)?c\s[^>]*\bt=)["'][de]["']/g;
const STYLE = /(<(?:\w+:)?c\s(?:[^>]*\s)?)s=["']\d+["']/g;

/** A cell holds a float, written with up to 17 digits. Some programs write longer integers, and those are kept. */
const parseNumber = (text: string): number | bigint => (/^-?\d{16,}$/.test(text) ? BigInt(text) : Number(text));

function unpack(file: LocalFile, bytes: Buffer): Unzipped {
  let size = 0;
  // The filter sees each entry of the archive's directory, and lets none be unpacked.
  unzipSync(bytes, { filter: ({ originalSize }) => (size += originalSize) < 0 });
  if (size <= LIMITS.workbookBytes) return unzipSync(bytes);
  throw new InputError(
    `${file.name} unpacks to more than ${LIMITS.workbookBytes / 1e6} MB, the limit for a workbook. Save the sheet as CSV.`,
  );
}

/** Reads the workbook with `pattern` replaced in the XML of its sheets. */
async function parse(entries: Unzipped, pattern: RegExp, replacement: string): Promise<Sheet<Cell | Date>[]> {
  const edited = Object.entries(entries).map(([name, bytes]) => {
    if (!/worksheets\/[^/]+\.xml$/.test(name)) return [name, bytes] as const;
    return [name, Buffer.from(Buffer.from(bytes).toString('latin1').replace(pattern, replacement), 'latin1')] as const;
  });
  const archive = Buffer.from(zipSync(Object.fromEntries(edited), { level: 0 }));
  return (await readXlsxFile(archive, { trim: false, parseNumber })) as unknown as Sheet<Cell | Date>[];
}

/** The reader cuts to milliseconds, which leaves many times one short. For a whole second that shows by itself. */
const mayBeCut = (value: Cell | Date): boolean => value instanceof Date && value.getUTCMilliseconds() % 999 !== 0;

function timeText(read: Date, days: Cell | Date | undefined): string {
  const wasCut =
    typeof days === 'number'
      ? Math.round(days * DAY_MS) % 1000 !== read.getUTCMilliseconds()
      : read.getUTCMilliseconds() === 999;
  const time = read.getTime() + Number(wasCut);
  // Excel counts a 29 February 1900, so its days before that are one later than the reader has them.
  const early = time >= Date.UTC(1899, 11, 31) && time < Date.UTC(1900, 1, 28);
  // It keeps a time of day alone as a moment of the day before its calendar begins.
  return new Date(time + (early ? DAY_MS : 0))
    .toISOString()
    .replace(/^1899-12-30T|(?<!^1899-12-30)(T00:00:00)?(\.000)?Z$/g, '');
}

export async function readWorkbook(file: LocalFile): Promise<Sheet[]> {
  const bytes = await readFile(file.path);
  try {
    const entries = unpack(file, bytes);
    const sheets = await parse(entries, ERROR_OR_ISO_TYPE, '$1"str"');
    // Without its style, a time is read as the number of days that it is.
    const unstyled = sheets.some(({ data }) => data.some((row) => row.some(mayBeCut)))
      ? await parse(entries, STYLE, '$1')
      : [];
    return sheets.map(({ sheet, data }, at) => ({
      sheet,
      data: data.map((row, y) =>
        row.map((value, x) =>
          value instanceof Date ? timeText(value, unstyled[at]?.data[y]?.[x]) : value === '' ? null : value,
        ),
      ),
    }));
  } catch (cause) {
    if (cause instanceof InputError) throw cause;
    throw new InputError(
      `${file.name} is cut short, damaged, encrypted or not an xlsx workbook. Save it again as .xlsx, without a password.`,
      { cause },
    );
  }
}
