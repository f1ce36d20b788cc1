// Guesses from a CSV file's first records which fields its writer puts in quotes, so that a line can be spelled again
// from its cells. A wrong guess gives another spelling of the same cells, and so costs only time.
import { sql, type Sql } from '../../sql/sql';
import type { ColumnQuoting, CsvDialect, Quoting } from './csv-format';
import type { CsvRecord } from './csv-records';

/** The guess counts as right if it spells at least this share of the records as the file does. */
const LEAST_RIGHT_SHARE = 0.9;

/** A field that could be written without quotes. */
interface PlainField {
  /** The index of its column. */
  at: number;
  kind: keyof ColumnQuoting;
  isQuoted: boolean;
}

function plainFieldsOf({ text, fields }: CsvRecord, { delimiter, quote }: CsvDialect): PlainField[] {
  let start = 0;
  return fields.flatMap((field, at): PlainField[] => {
    const isQuoted = text.startsWith(quote, start);
    const written = isQuoted ? quote + field.replaceAll(quote, quote + quote) + quote : field;
    start += written.length + delimiter.length;
    if (field.includes(delimiter) || field.includes(quote)) return [];
    return [{ at, kind: field === '' ? 'empty' : 'filled', isQuoted }];
  });
}

/** Each of the `records` has `width` fields. Undefined for a dialect without quotes. */
export function guessQuoting(records: readonly CsvRecord[], width: number, dialect: CsvDialect): Quoting | undefined {
  if (!dialect.quote) return undefined;
  const hasQuotes = records.some(({ text }) => text.includes(dialect.quote));
  const rows = hasQuotes ? records.map((record) => plainFieldsOf(record, dialect)) : [];
  const seen = Array.from({ length: width }, (): Partial<ColumnQuoting> => ({}));
  for (const { at, kind, isQuoted } of rows.flat()) {
    const column = seen[at];
    if (column) column[kind] = isQuoted && (column[kind] ?? true);
  }
  const columns = seen.map(({ empty = false, filled = false }) => ({ empty, filled }));
  const right = rows.filter((fields) => fields.every(({ at, kind, isQuoted }) => columns[at]?.[kind] === isQuoted));
  return { quote: dialect.quote, columns, spellsMostLines: right.length >= LEAST_RIGHT_SHARE * rows.length };
}

/** The cell at the index `at` as a field of a line. Every such field reads as exactly that cell. */
export function spelledField(cell: Sql, at: number, delimiter: string, { quote, columns }: Quoting): Sql {
  const quoted = sql`${quote} || replace(${cell}, ${quote}, ${quote + quote}) || ${quote}`;
  const needsQuotes = sql`contains(${cell}, ${delimiter}) OR contains(${cell}, ${quote})`;
  const filled = columns[at]?.filled ? quoted : sql`CASE WHEN ${needsQuotes} THEN ${quoted} ELSE ${cell} END`;
  return columns[at]?.empty ? sql`coalesce(${filled}, ${quote + quote})` : filled;
}
