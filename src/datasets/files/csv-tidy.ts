import type { Unread } from '../../model/dataset';
import { plural } from '../../model/text';
import type { Engine } from '../../sql/engine';
import { type Layout, unclosedQuote } from './csv-layout';
import { type CsvRecord, isBlank, linesOf, recordReader } from './csv-records';
import type { LocalFile } from './file-format';
import { scratchCopy } from './plain-text';

export interface TidyFile extends LocalFile {
  multiline: boolean;
  /** In characters. */
  longest: number;
}

/**
 * Copies the file's records with one kind of line end, a stand-in for the header, and no blank lines. Each gains a last field:
 * empty, or for a ragged line its `Unread` in hexadecimal. DuckDB cannot do this itself: it forgives an extra field
 * that is empty, counts records rather than lines, and stops at mixed line ends.
 */
export async function tidyCsv(engine: Engine, file: LocalFile, layout: Layout): Promise<TidyFile> {
  const { dialect, header, skip } = layout;
  const reader = recordReader(file, dialect);
  const seen = { multiline: false, longest: 0 };

  function tidied(record: CsvRecord): string {
    const sound = record.strayAt === undefined;
    if (sound && isBlank(record.fields, header.length)) return '';
    const whole = sound && record.fields.length === header.length;
    const text = whole ? record.text + dialect.delimiter : raggedLine(file, record, layout);
    seen.multiline ||= record.multiline;
    seen.longest = Math.max(seen.longest, text.length);
    return `${text}\n`;
  }

  async function* chunks(): AsyncIterable<string> {
    // It shows DuckDB the line end, which a break inside the first record's quotes would misrepresent.
    yield 'header\n';
    for await (const lines of linesOf(file)) {
      let chunk = '';
      for (const line of lines) {
        const record = line.number > skip ? reader.read(line) : undefined;
        if (record) chunk += tidied(record);
      }
      yield chunk;
    }
    const unclosed = reader.pending();
    if (unclosed) throw unclosedQuote(file, unclosed.line);
  }

  const copy = await scratchCopy(engine, file, chunks());
  return { ...copy, ...seen };
}

function raggedLine(file: LocalFile, record: CsvRecord, { dialect, header }: Layout): string {
  const { line, text, fields, strayAt, multiline } = record;
  const { delimiter, quote, escape } = dialect;
  if (multiline) {
    // Rows that a stray quote has swallowed would count as deleted.
    const later = text.split(/\r\n?|\n/).slice(1);
    const swallows = later.some((part) => part.split(delimiter).length >= header.length);
    if (strayAt !== undefined || swallows) throw unclosedQuote(file, line);
  }
  const message =
    strayAt === undefined
      ? `Line ${line} has ${plural(fields.length, 'field')}, and the header has ${header.length}. ` +
        (fields.length > header.length
          ? 'Put quotes around a value that holds the delimiter.'
          : 'Add the missing fields.')
      : `Line ${line} has text after the closing quote of field ${strayAt + 1}. ` +
        'Double each quote inside a quoted value, or set the option escape or quote.';
  const unread: Unread = { ragged: { file: file.name, line, text, message } };
  const first = strayAt === 0 ? '' : (fields[0] ?? '');
  const escaped = [...first].map(
    (character) => (character === quote || character === escape ? escape : '') + character,
  );
  return (
    quote +
    escaped.join('') +
    quote +
    delimiter.repeat(header.length) +
    Buffer.from(JSON.stringify(unread)).toString('hex')
  );
}
