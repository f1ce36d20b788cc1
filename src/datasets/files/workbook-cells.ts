// How a cell holds its value: ECMA-376, part 1, sections 18.3.1.4 and 18.8.30.
import type { XmlElement } from './xml';

/** A time is ISO 8601 text without a zone, and a date has no time of day. */
export type Cell = string | number | bigint | boolean | null;

/** What all the sheets of a workbook refer to. */
export interface Shared {
  strings: string[];
  /** For each style, whether it shows a number as a date or a time. */
  timeStyles: boolean[];
  from1904: boolean;
}

const DAY_MS = 86_400_000;
/** The ranges of ids of the built-in formats for dates and times, in all locales. */
const TIME_FORMATS = [
  [14, 22],
  [27, 36],
  [45, 47],
  [50, 58],
  [71, 81],
] as const;
const TRUTH: Partial<Record<string, boolean>> = { 0: false, 1: true, false: false, true: true };

/** `code` is the format's own, if the workbook spells it out. */
export function isTimeFormat(id: number, code?: string): boolean {
  if (code === undefined) return TIME_FORMATS.some(([first, last]) => id >= first && id <= last);
  // Without literal text, padding, colours, locales and the decimals of seconds.
  const bare = code.replace(/"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]|(?<=s\]?)[.,]0+/gi, '');
  // Digits belong to numbers, and other letters to a word such as "Standard".
  return bare.split(';').some((section) => /[dmyhs]|aaa/i.test(section) && !/[0#?cfijklnoqruvwx]/i.test(section));
}

const unescaped = (text: string): string =>
  text.replace(/_x([\dA-Fa-f]{4})_/g, (_, code: string) => String.fromCharCode(parseInt(code, 16)));

/** Joins the runs of formatted text, and leaves out the hints on pronunciation. */
export function stringOf({ children }: XmlElement): string {
  return children
    .map((child) => (child.name === 't' ? unescaped(child.text) : child.name === 'r' ? stringOf(child) : ''))
    .join('');
}

function timeText(days: number, from1904: boolean): string | undefined {
  const ms = Math.round(days * DAY_MS);
  const day = Math.floor(ms / DAY_MS);
  // Excel counts a 29 February 1900, its day 60.
  const start = from1904 ? Date.UTC(1904, 0, 1) : Date.UTC(1899, 11, day > 0 && day < 60 ? 31 : 30);
  const text = (new Date(start + ms).toJSON() as string | null)?.replace(/(\.000)?Z$/, '');
  if (day === 0) return text?.slice(11);
  return (day === 60 && !from1904 ? text?.replace('02-28', '02-29') : text)?.replace(/T00:00:00$/, '');
}

function valueOf(
  { attributes: { t: type = 'n', s: style = '0' }, children }: XmlElement,
  shared: Shared,
): Cell | undefined {
  const inline = children.find(({ name }) => name === 'is');
  if (inline) return stringOf(inline);
  const text = children.find(({ name }) => name === 'v')?.text;
  if (!text) return null;
  if (type === 's') return shared.strings[Number(text)];
  if (type === 'b') return TRUTH[text];
  if (type !== 'n') return unescaped(text);
  const number = Number(text);
  if (Number.isNaN(number)) return text;
  if (shared.timeStyles[Number(style)]) return timeText(number, shared.from1904) ?? number;
  // A cell holds a float, written with up to 17 digits. Some programs write longer integers, and those are kept.
  return /^-?\d{16,}$/.test(text) ? BigInt(text) : number;
}

/** The values of a row by their columns, up to the last that has one. A cell without an address follows the one before. */
export function cellsOf(row: XmlElement, shared: Shared): Cell[] {
  const cells: Cell[] = [];
  let column = 0;
  for (const cell of row.children.filter(({ name }) => name === 'c')) {
    const letters = /^[A-Z]{1,3}/.exec(cell.attributes.r ?? '')?.[0];
    column = letters ? [...letters].reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0) : column + 1;
    const value = valueOf(cell, shared);
    if (value === undefined) throw new Error(`The cell ${cell.attributes.r} has no valid value.`);
    if (value !== null && value !== '') cells[column - 1] = value;
  }
  return Array.from(cells, (value: Cell | undefined) => value ?? null);
}
