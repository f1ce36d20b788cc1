import { InputError } from '../../model/errors';
import { formatCount } from '../../model/text';
import { LIMITS } from '../limits';
import type { LocalFile } from './file-format';
import { decoded } from './plain-text';

/** `quote` is empty when fields are never quoted. */
export interface Dialect {
  delimiter: string;
  quote: string;
  escape: string;
}

export interface Line {
  number: number;
  text: string;
  end: string;
}

export interface CsvRecord {
  /** Of its first line, from 1. */
  line: number;
  text: string;
  fields: string[];
  multiline: boolean;
  /** The first field that goes on after its closing quote. */
  strayAt?: number;
}

function tooLong(file: LocalFile, line: number): InputError {
  return new InputError(
    `${file.name}, line ${line}: the record is longer than ${formatCount(LIMITS.lineLength)} characters, which is ` +
      'the limit. Look for a quote that is never closed, or check that this is a CSV file.',
  );
}

/** The file's lines in batches, whatever mixture of line ends it has. */
export async function* linesOf(file: LocalFile, chunkBytes?: number): AsyncIterable<Line[]> {
  let [rest, number] = ['', 0];
  for await (const chunk of decoded(file, 'utf-8', chunkBytes)) {
    // A carriage return at the very end may be the first half of a line end.
    const parts = /[\r\n]/.test(chunk) ? (rest + chunk).split(/(\r\n|\n|\r(?!$))/) : [rest + chunk];
    rest = parts.pop() ?? '';
    const lines: Line[] = [];
    for (let at = 0; at < parts.length; at += 2) {
      lines.push({ number: ++number, text: parts[at] ?? '', end: parts[at + 1] ?? '' });
    }
    if (rest.length > LIMITS.lineLength) throw tooLong(file, number + 1);
    yield lines;
  }
  yield rest.split('\r').flatMap((text) => (text ? { number: ++number, text, end: '' } : []));
}

export interface RecordReader {
  /** The record that this line completes, if it does. */
  read(line: Line): CsvRecord | undefined;
  /** The record whose quote is still open. */
  pending(): CsvRecord | undefined;
}

/** Splits records as DuckDB does, which allows one space before an opening quote and several after a closing one. */
export function recordReader(file: LocalFile, { delimiter, quote, escape }: Dialect): RecordReader {
  let open: { record: CsvRecord; value: string } | undefined;

  /** Reads quoted text into `value`. Returns the place after the closing quote, or -1 if the line has none. */
  function readQuoted(text: string, start: number, into: { value: string }): number {
    let from = start;
    for (let at = start; at < text.length; at++) {
      if (text[at] === escape && (text[at + 1] === quote || text[at + 1] === escape)) {
        into.value += text.slice(from, at);
        from = ++at;
      } else if (text[at] === quote) {
        into.value += text.slice(from, at);
        return at + 1;
      }
    }
    into.value += text.slice(from);
    return -1;
  }

  function read({ number, text, end }: Line): CsvRecord | undefined {
    if (!open && !(quote && text.includes(quote))) {
      return { line: number, text, fields: text.split(delimiter), multiline: false };
    }
    const record = open?.record ?? { line: number, text: '', fields: [], multiline: false };
    record.text += text;
    if (record.text.length > LIMITS.lineLength) throw tooLong(file, record.line);
    for (let at = 0; ;) {
      const padded = text[at] === ' ' && delimiter !== ' ' ? 1 : 0;
      if (!open && text[at + padded] === quote) [open, at] = [{ record, value: '' }, at + padded + 1];
      if (open) at = readQuoted(text, at, open);
      if (open && at < 0) {
        open.value += end;
        Object.assign(record, { text: record.text + end, multiline: true });
        return undefined;
      }
      const next = text.indexOf(delimiter, at);
      const rest = text.slice(at, next < 0 ? undefined : next);
      if (open && /[^ ]/.test(rest)) record.strayAt ??= record.fields.length;
      record.fields.push(open ? open.value : rest);
      open = undefined;
      if (next < 0) return record;
      at = next + delimiter.length;
    }
  }

  return { read, pending: () => open?.record };
}

/** Whether all the fields are empty. Spaces alone make a blank line too, unless they could be the only column's value. */
export function isBlank(fields: readonly string[], width: number): boolean {
  return (
    fields.every((field) => field === '') || (width > 1 && fields.length === 1 && /^[ \t]*$/.test(fields[0] ?? ''))
  );
}
