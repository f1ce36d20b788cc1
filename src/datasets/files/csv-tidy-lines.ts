// Recognizes the lines of an untidy CSV file that need no tidying. Nearly all lines are such, and one regular expression
// tests a line several times as fast as splitting it into fields would. A line that fails the test is split as usual.
import type { CsvLayout } from './csv-format';

/** Matching a longer line could overflow the stack. */
const LONGEST_TESTED_LINE = 100_000;

/** A pattern that matches exactly this text, inside or outside a character class. */
function literal(text: string): string {
  return text.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/**
 * Returns a test for a line that begins a record. The line passes if it is all of that record, has the header's number
 * of fields, has no stray quote and no escape to resolve, and is neither blank nor the header again. `copyQuote` is the
 * quote of the tidied copy, which a file without quotes may have as an ordinary character.
 */
export function tidyLineTest(
  { dialect, header }: Pick<CsvLayout, 'dialect' | 'header'>,
  copyQuote: string,
): (line: string) => boolean {
  if (dialect.delimiter.length > 1) return () => false;
  const delimiter = literal(dialect.delimiter);
  const quote = literal(copyQuote);
  const bare = String.raw`[^${delimiter}${quote}${literal(dialect.escape)}\r]*`;
  const withinQuotes = String.raw`[^${quote}\r]*`;
  const quoted = `${quote}${withinQuotes}(?:${quote}${quote}${withinQuotes})*${quote}`;
  const field = dialect.quote && dialect.escape === dialect.quote ? `(?:${quoted}|${bare})` : bare;

  const blank = `[${delimiter}${quote}]*$`;
  const [firstName = ''] = header;
  const asWritten = literal(firstName.replaceAll(copyQuote, copyQuote + copyQuote));
  const headerStart = `[${quote}]?${asWritten}[${quote}]?${delimiter}`;
  const pattern = new RegExp(`^(?!${blank}|${headerStart})(?:${field}${delimiter}){${header.length - 1}}${field}$`);
  return (line) => line.length <= LONGEST_TESTED_LINE && pattern.test(line);
}
