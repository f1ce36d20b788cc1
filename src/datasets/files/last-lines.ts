// Lines below the last row: trailer records, totals, and the count of rows that a database's client prints.
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import type { DatasetSpec } from '../../model/dataset';
import type { Engine } from '../../sql/engine';
import { TOTAL } from '../typing/odd-values';
import type { LocalFile } from './file-format';
import { lastBytes, scratchCopy } from './plain-text';

/** Of sqlcmd, psql and SQL*Plus. */
const ROW_COUNT = /^(\(\d+ (rows?|row\(s\))( affected)?\)|\d+ rows? selected\.)\s*$/;
const FIRST_WINDOW_BYTES = 1 << 14;

/** The last lines that are not blank, last first, each with the byte at which it begins. */
async function lastLines({ path }: LocalFile, count: number): Promise<{ text: string; start: number }[]> {
  const { size } = await stat(path);
  for (let window = FIRST_WINDOW_BYTES; ; window *= 8) {
    const offset = Math.max(0, size - window);
    // One character for each byte.
    const lines = [...(await lastBytes(path, window)).toString('latin1').matchAll(/[^\r\n]+/g)]
      .filter(({ 0: text, index }) => (index > 0 || offset === 0) && /[^ \t,;|"]/.test(text))
      .map(({ 0: text, index }) => ({ text, start: offset + index }));
    if (lines.length >= count || offset === 0) return lines.reverse().slice(0, count);
  }
}

export function warnOfTotals(file: string, lastRow: readonly string[], warn: (message: string) => void): void {
  const label = lastRow.find((cell) => cell.trim() !== '') ?? '';
  if (!new RegExp(`^${TOTAL}$`, 'i').test(label)) return;
  warn(
    `${file} ends in what looks like a line of totals or a trailer, which was read as a row. Leave it out with the option skip-end: 1, or keep it with skip-end: 0.`,
  );
}

/** The file without the lines that `skip-end` names. Without that option, it only loses a count of rows. */
export async function withoutLastLines(
  engine: Engine,
  file: LocalFile,
  { 'skip-end': stated }: DatasetSpec,
  warn: (message: string) => void,
): Promise<LocalFile> {
  const lines = await lastLines(file, stated ?? 1);
  const first = lines.at(-1);
  if (!first) return file;
  if (stated === undefined && !ROW_COUNT.test(first.text)) {
    if (first.start > 0) warnOfTotals(file.name, first.text.split(/[,;|\t"]|  +/), warn);
    return file;
  }
  return scratchCopy(engine, file, first.start > 0 ? createReadStream(file.path, { end: first.start - 1 }) : []);
}
