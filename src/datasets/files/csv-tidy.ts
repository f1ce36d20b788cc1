import type { DatasetSpec, Unread } from '../../model/dataset';
import { InputError } from '../../model/errors';
import { plural } from '../../model/text';
import type { Engine } from '../../sql/engine';
import type { CsvDialect, CsvLayout } from './csv-format';
import { isUnderline, unclosedQuote } from './csv-layout';
import { type CsvRecord, escapedNulls, isBlank, type Line, linesOf, recordReader } from './csv-records';
import { tidyLineTest } from './csv-tidy-lines';
import type { Warn } from './file-format';
import type { InputFile } from './input-file';
import { scratchCopy } from './plain-text';

export interface TidyFile extends InputFile {
  /** Whether any record of the copy has a line break within a field. */
  multiline: boolean;
  /** The length of the longest record, in characters. */
  longest: number;
}

const LINE_BREAK = /\r\n?|\n/;

/** The dialect of the tidied copy. DuckDB supports escapes only within quotes, so they are resolved while copying. */
export function tidyDialect({ delimiter, quote, escape }: CsvDialect): CsvDialect {
  const mark = escape === quote ? quote : quote || '"';
  return { delimiter, quote: mark, escape: mark };
}

/**
 * Copies the file's records with one kind of line end, a placeholder for the header, and no blank lines. Each record
 * gains a last field. It is empty, unless the line is ragged (has the wrong number of fields or a stray quote): then it
 * holds the line's `Unread` in hexadecimal. DuckDB cannot do this itself: it ignores an extra field that is empty,
 * counts records rather than lines, and stops at mixed line ends.
 */
export async function tidyCsv(
  engine: Engine,
  file: InputFile,
  layout: CsvLayout,
  spec: DatasetSpec,
  warn: Warn,
): Promise<TidyFile> {
  const { dialect, header, skip } = layout;
  const { delimiter, escape } = dialect;
  const { quote } = tidyDialect(dialect);
  const reader = recordReader(file, dialect);
  const nulls = escapedNulls(dialect, spec);
  // A database dump has its own marker for null, so an empty field in it is empty text.
  const bareEmpty = spec['keep-empty'] === true && nulls.length > 0;
  const seen = { multiline: false, longest: 0 };
  // The rows that may be hidden inside quoted fields, and the first line where that happens.
  const swallowing = { line: 0, count: 0 };
  // The first line with a backslash that was kept although it may be an escape, or 0.
  let unresolved = 0;
  let repeatedAt: number | undefined;

  function encoded(record: CsvRecord, at: number): string {
    const value = record.fields[at] ?? '';
    const written = record.written?.[at] ?? value;
    if ((written === '' && !bareEmpty) || nulls.includes(written)) return '';
    return quote ? quote + value.replaceAll(quote, quote + quote) + quote : value;
  }

  function wholeLine(record: CsvRecord): string {
    const { text, fields, line } = record;
    const plain = escape === dialect.quote || ![escape, quote, '\r'].some((each) => text.includes(each));
    if (plain && !bareEmpty) return text;
    if (!dialect.dump && fields.some((_, at) => keepsEscape(record, at, dialect))) unresolved ||= line;
    return fields.map((_, at) => encoded(record, at)).join(delimiter);
  }

  function tidied(record: CsvRecord): string {
    const wellQuoted = record.strayAt === undefined;
    if (wellQuoted && isBlank(record.fields, header.length) && !(spec['keep-empty'] && record.written)) return '';
    const belowHeader = repeatedAt === record.line - 1;
    if (layout.ownHeader && header.every((name, at) => name === record.fields[at])) repeatedAt = record.line;
    if (repeatedAt === record.line || (belowHeader && isUnderline(record, header))) return '';
    const isWellFormed = wellQuoted && record.fields.length === header.length;
    const hidden = isWellFormed && record.multiline && spec.quote === undefined ? rowsWithin(record, dialect) : 0;
    if (hidden > 0)
      Object.assign(swallowing, { line: swallowing.line || record.line, count: swallowing.count + hidden });
    const text = isWellFormed
      ? wholeLine(record) + delimiter
      : (record.strayAt === 0 ? '' : encoded(record, 0)) +
        delimiter.repeat(header.length) +
        unreadOf(file, record, layout);
    seen.multiline ||= LINE_BREAK.test(text);
    seen.longest = Math.max(seen.longest, text.length);
    return `${text}\n`;
  }

  const isTidy = tidyLineTest(layout, quote);
  function copyOf(line: Line): string {
    // The line below a repeated header may be its underline.
    const isBelowHeader = repeatedAt === line.number - 1;
    if (!reader.pending() && !isBelowHeader && !bareEmpty && isTidy(line.text)) {
      seen.longest = Math.max(seen.longest, line.text.length + delimiter.length);
      return `${line.text}${delimiter}\n`;
    }
    const record = reader.read(line);
    return record ? tidied(record) : '';
  }

  async function* chunks(): AsyncIterable<string> {
    // DuckDB detects the line end from the first line break. This line keeps it from using one inside a quoted field.
    yield 'header\n';
    for await (const lines of linesOf(file, layout.ends)) {
      let chunk = '';
      for (const line of lines) {
        if (line.number > skip) chunk += copyOf(line);
      }
      yield chunk;
    }
    const unclosed = reader.pending();
    if (unclosed) throw swallowsLines(file, unclosed, dialect);
  }

  const copy = await scratchCopy(engine, file, chunks());
  if (repeatedAt) warn(`${file.name} repeats its header, as in line ${repeatedAt}. Such lines were not read as rows.`);
  if (swallowing.count > 0) {
    warn(
      {
        kind: 'stray-quote',
        message:
          `${file.name}, line ${swallowing.line}: a quote opens a field that holds what looks like ${plural(swallowing.count, 'further row')}. ` +
          `If quotes are ordinary characters in this file, set the option quote to none. If the field is right, set it to '"'.`,
      },
      { file: file.name, count: swallowing.count },
    );
  }
  if (unresolved > 0 && escape === '\\') {
    warn({
      kind: 'backslash',
      message:
        `${file.name}, line ${unresolved}: a backslash before another character was kept as it is. If it escapes that, ` +
        `as in a database's dump, set the option null-values to ['\\N'], or quote to none if no field is in quotes.`,
    });
  }
  return { ...copy, ...seen };
}

/** Whether a field has kept a backslash that would be an escape in a dump. Redshift also escapes within quotes. */
function keepsEscape({ fields, written }: CsvRecord, at: number, { delimiter, quote }: CsvDialect): boolean {
  const text = (written?.[at] ?? fields[at] ?? '').replaceAll('\\\\', '');
  const withinQuotes = text.startsWith(quote) ? [delimiter, "'", '\r', '\n'].filter((next) => next !== quote) : [];
  return [...'nrt', ...withinQuotes].some((next) => text.includes(`\\${next}`));
}

/** How many rows a whole record would have after its first, if its quotes were ordinary characters. */
function rowsWithin({ fields, written }: CsvRecord, { delimiter, quote }: CsvDialect): number {
  const startsWithDigit = (text = ''): boolean => /^\d/.test(text);
  const counts = fields.map((value, at) => {
    const [first = [], ...later] = value.split(LINE_BREAK).map((line) => line.split(delimiter));
    const last = later.at(-1);
    // If the quotes were ordinary characters, the field's first line would complete this row, and its last line would
    // begin another row, up to this same column. `alike` tests that the two rows begin in a similar way.
    const linesUp = first.length === fields.length - at && last?.length === at + 1;
    const alike = startsWithDigit(at === 0 ? first[0] : fields[0]) === startsWithDigit(last?.[0]);
    return quote && written?.[at]?.startsWith(quote) && linesUp && alike ? later.length : 0;
  });
  return counts.reduce((sum, count) => sum + count, 0);
}

/** The error for a record that swallows the following lines, through an unclosed quote or a trailing escape. */
function swallowsLines(file: InputFile, { line, text }: CsvRecord, { quote, escape }: CsvDialect): InputError {
  if (escape === quote || !text.split(LINE_BREAK)[0]?.endsWith(escape)) return unclosedQuote(file, line);
  return new InputError(
    `${file.name}, line ${line}: the line ends in ${escape}, which joins it with the next. Double that character, ` +
      'or remove the option escape if it is an ordinary one in this file.',
  );
}

/** The `Unread` of a ragged line, in hexadecimal. */
function unreadOf(file: InputFile, record: CsvRecord, { dialect, header, ownHeader }: CsvLayout): string {
  const { line, text, fields, strayAt, multiline } = record;
  if (multiline) {
    // Rows that a stray quote has swallowed would count as deleted.
    const later = text.split(LINE_BREAK).slice(1);
    const swallows = later.some((part) => part.split(dialect.delimiter).length >= header.length);
    if (strayAt !== undefined || swallows) throw swallowsLines(file, record, dialect);
  }
  const advice =
    fields.length > header.length ? 'Put quotes around a value that holds the delimiter.' : 'Add the missing fields.';
  const hint =
    text.includes('\\') && dialect.escape !== '\\'
      ? "If a backslash escapes, set the option escape to '\\'."
      : 'If it is a trailer, set the option skip-end.';
  const message =
    strayAt === undefined
      ? `Line ${line} has ${plural(fields.length, 'field')}, and ${ownHeader || header.length === 1 ? 'the header has' : 'a row has'} ${header.length}. ${advice} ${hint}`
      : `Line ${line} has text after the closing quote of field ${strayAt + 1}. ` +
        'Double each quote inside a quoted value, or set the option escape or quote.';
  const unread: Unread = { ragged: { file: file.name, line, text, message } };
  return Buffer.from(JSON.stringify(unread)).toString('hex');
}
