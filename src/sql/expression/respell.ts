import { findColumn, quoteNames } from '../../model/columns';
import type { Column } from '../../model/data-type';
import { InputError } from '../../model/errors';
import { id, sql } from '../sql';

/** DuckDB's parser takes any run of signs as an operator, which lets Spark's word through it. */
export const RLIKE = '@~';

const STANDARD_QUOTES = /'(?:[^']|'')*'|"(?:[^"]|"")*"/;
const SPARK_QUOTES = /\b[rR](?:'[^']*'|"[^"]*")|'(?:[^'\\]|\\.|'')*'|"(?:[^"\\]|\\.)*"/;
const OTHER_TOKENS =
  /`(?:[^`]|``)*`|--[^\n]*|\/\*.*?\*\/|(?:not\s+)?(?:rlike|regexp)\b|as\s+(?:decimal|numeric)\b(?!\s*\()|<=>|[\p{L}\p{N}_]+|./u;

const WORDS = new Map([
  ['rlike', RLIKE],
  ['regexp', RLIKE],
  ['not rlike', `!${RLIKE}`],
  ['not regexp', `!${RLIKE}`],
  ['<=>', 'IS NOT DISTINCT FROM'],
  ['div', '//'],
  ['as decimal', 'AS DECIMAL(10,0)'],
  ['as numeric', 'AS DECIMAL(10,0)'],
]);

const ESCAPES: Record<string, string> = { b: '\b', n: '\n', r: '\r', t: '\t', Z: '\x1a', '%': '\\%', _: '\\_' };

/** Spells an expression so that DuckDB's parser reads it, and makes sure that it stays within its brackets. */
export function respell(text: string, columns: readonly Column[], sparkQuotes: boolean): string {
  const tokens = new RegExp(`${(sparkQuotes ? SPARK_QUOTES : STANDARD_QUOTES).source}|${OTHER_TOKENS.source}`, 'gisu');
  let depth = 0;
  const respelt = text.replace(tokens, (token) => {
    if (/^['"`]$/.test(token)) throw new InputError(`The quote ${token} is never closed.`);
    if (/^[;$\0]$/.test(token)) throw new InputError(`Write one expression, without ${JSON.stringify(token)}.`);
    if (token === '(') depth++;
    if (token === ')' && --depth < 0) throw new InputError('It closes a bracket that it did not open.');
    if (/^(--|\/\*)/.test(token)) return ' ';
    if (token.startsWith('`')) return id(token.slice(1, -1).replaceAll('``', '`')).text;
    if (sparkQuotes && /['"]$/.test(token)) return sql`${sparkText(token, columns)}`.text;
    const word = findColumn(columns, token) ? undefined : WORDS.get(token.toLowerCase().replace(/\s+/, ' '));
    return word ? ` ${word} ` : token;
  });
  if (depth > 0) throw new InputError('A bracket is never closed.');
  if (respelt.trim() === '') throw new InputError('It is empty.');
  return respelt;
}

function sparkText(token: string, columns: readonly Column[]): string {
  if (/^r/i.test(token)) return token.slice(2, -1);
  const body = token.slice(1, -1);
  if (token.startsWith('"') && findColumn(columns, body)) {
    throw new InputError(`${quoteNames([body])} could be text or a column. Write '${body}' or \`${body}\`.`);
  }
  return body.replace(/\\u([\da-fA-F]{4})|\\(.)|''/gs, (all, code?: string, escaped?: string) => {
    if (code) return String.fromCharCode(parseInt(code, 16));
    if (escaped) return ESCAPES[escaped] ?? escaped;
    return token.startsWith("'") ? "'" : all;
  });
}
