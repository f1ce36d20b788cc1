import { InputError } from '../../model/errors';

export type DateOrder = 'day-first' | 'month-first';

/** What the `date-format` option says. */
export interface DateFormat {
  /** The order of day and month in dates that end in the year. */
  order?: DateOrder;
  /** One exact spelling: its `strptime` format, and a pattern that is stricter than `strptime` itself. */
  spelling?: {
    format: string;
    pattern: string;
    /** The first of the hundred years that a two-digit year can mean. */
    yearsFrom?: number;
  };
}

/** DuckDB's choice, and POSIX's. */
export const DEFAULT_YEARS_FROM = 1969;

/** There is no year 0, but MySQL writes it for a date that is not known. */
export const FOUR_DIGIT_YEAR = '(?:[1-9]\\d{3}|0[1-9]\\d\\d|00[1-9]\\d|000[1-9])';

const NUMBER = '\\d\\d?';

/** The letters of Java and of spreadsheets, the `strptime` code, and the text that it stands for. */
const PARTS: [letters: RegExp, code: string, pattern: string][] = [
  [/^(yyyy|uuuu)$/i, '%Y', FOUR_DIGIT_YEAR],
  [/^(yy|rr)$/i, '%y', '\\d\\d'],
  [/^mmmm$/i, '%B', '[A-Za-z]+'],
  [/^(mmm|mon)$/i, '%b', '[A-Za-z]{3}'],
  [/^MM?$/, '%m', NUMBER],
  [/^dd?$/i, '%d', NUMBER],
  [/^EEEE$/, '%A', '[A-Za-z]+'],
  [/^E{1,3}$/, '%a', '[A-Za-z]{3}'],
  [/^HH?$/, '%H', NUMBER],
  [/^hh?$/, '%I', NUMBER],
  [/^(mm?|MI)$/, '%M', NUMBER],
  [/^ss?$/, '%S', NUMBER],
  [/^S{1,9}$/, '%f', '\\d{1,6}0*'],
  [/^a$/, '%p', '[AaPp][Mm]'],
  [/^(X+|Z+)$/, '%z', '(?:Z|[+-]\\d\\d(?::?\\d\\d)?)'],
];

/** Reads `day-first`, `month-first`, or a format in either of the usual notations: `%d/%m/%Y` or `dd/MM/yyyy`. */
export function parseDateFormat(text: string | undefined, yearsFrom?: number): DateFormat {
  if (text === undefined) return {};
  if (/^(day-first|dmy)$/i.test(text)) return { order: 'day-first' };
  if (/^(month-first|mdy)$/i.test(text)) return { order: 'month-first' };
  const refusal = new InputError(
    `${JSON.stringify(text)} is not a date format. ` +
      'Write day-first, month-first, or a format with a day, a month and a year, such as dd/MM/yyyy or %d/%m/%Y.',
  );
  const tokens = (text.includes('%') ? text.replaceAll('%-', '%') : toCodes(text)).match(/%.?|[^%]/gs) ?? [];
  const patterns = tokens.map((token, at) => {
    if (!token.startsWith('%')) return token.replace(/[^\w\s\P{ASCII}]/u, '\\$&');
    const pattern = PARTS.find(([, code]) => code === token)?.[2];
    if (!pattern) throw refusal;
    // Without separators, only the width tells the parts apart.
    const packed = [tokens[at - 1], tokens[at + 1]].some((neighbour) => /^%[YymdHIMS]/.test(neighbour ?? ''));
    return packed && pattern === NUMBER ? '\\d\\d' : pattern;
  });
  const format = tokens.join('');
  const [day = -1, month = -1, year = -1] = [/%d/, /%[mbB]/, /%[Yy]/].map((code) => format.search(code));
  if (Math.min(day, month, year) < 0) throw refusal;
  const order = year < day ? undefined : day < month ? 'day-first' : 'month-first';
  return { order, spelling: { format, pattern: patterns.join(''), yearsFrom } };
}

function toCodes(text: string): string {
  return text.replace(/'([^']*)'|MON|Mon|MI|([A-Za-z])\2*/g, (letters, quoted: string | undefined, _, at: number) => {
    if (quoted !== undefined || letters === 'T') return quoted ?? letters;
    // People write dd/mm/yyyy and HH:MM:SS, so the place says more than the letter case.
    if (/^mm?$/i.test(letters)) return /h[:.]?$/i.test(text.slice(0, at)) ? '%M' : '%m';
    if (letters === 'SS' && text[at - 1] === ':') return '%S';
    if (/^hh?$/.test(letters) && !text.endsWith('a')) return '%H';
    return PARTS.find(([spelling]) => spelling.test(letters))?.[1] ?? '%?';
  });
}
