import { type DataType, digitCapacity, sameType, widerType } from '../../model/data-type';
import { literalPattern } from '../../sql/reading/patterns';
import type { Lines } from '../files/csv-lines';

// Regular expressions that recognize a "plain" CSV line: one whose fields certainly fit the guessed column types, so
// that skipping it cannot change the result of type inference. The patterns accept less than the types do. That is
// safe, because a line that does not match is simply parsed as usual.

/** Matches every valid date except 29 February. */
const DAY =
  '[12]\\d{3}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)';
const CLOCK = '[T ](?:[01]\\d|2[0-3]):[0-5]\\d:[0-5]\\d(?:\\.\\d{1,6})?';
const ZONE = '(?:Z|[+-](?:0\\d|1[0-4])(?::[0-5]\\d)?)';
/**
 * The most digits before the point in a plain decimal. This leaves room for more decimal places than the first rows
 * have.
 */
const WHOLE_DIGITS = 10;

type Marks = Pick<Lines, 'delimiter' | 'quote'>;

/** Narrows a decimal type to the range of values that a plain line may have. */
function plainPart(type: DataType): DataType {
  if (type.kind !== 'decimal' || type.scale === 0) return type;
  return { ...type, precision: Math.min(type.precision, WHOLE_DIGITS + type.scale) };
}

function valuePattern(type: DataType): string | undefined {
  switch (type.kind) {
    case 'null':
      return '';
    case 'boolean':
      return 'true|false|True|False|TRUE|FALSE';
    case 'integer':
      return type.unsigned ? undefined : `0|-?[1-9]\\d{0,${digitCapacity(type).whole - 2}}`;
    case 'decimal': {
      const { whole, scale } = digitCapacity(type);
      return `-?(?:0${whole > 0 ? `|[1-9]\\d{0,${whole - 1}}` : ''})${scale > 0 ? `(?:\\.\\d{1,${scale}})?` : ''}`;
    }
    case 'date':
      return DAY;
    case 'timestamp':
      return type.nanos ? undefined : `${DAY}${CLOCK}${type.zoned ? `${ZONE}?` : ''}`;
    default:
      return undefined;
  }
}

function textPattern({ delimiter, quote }: Marks): string {
  const q = literalPattern(quote);
  return `[^${literalPattern(delimiter)}${q}]*${quote ? `|${q}(?:[^${q}]|${q}${q})*${q}` : ''}`;
}

/**
 * Matches a line that is a complete record: it has no stray quote, and no quoted field that continues on the next line.
 */
export function recordPattern(marks: Marks): string {
  return `(?:${textPattern(marks)})(?:${literalPattern(marks.delimiter)}(?:${textPattern(marks)}))*`;
}

/**
 * Matches a line whose fields fit these types, in the usual machine-written formats. The fields at the indexes in `key`
 * must not be empty, which rules out a blank line and lets `fieldPattern` extract them. Undefined if a type has no
 * pattern.
 */
export function plainLinePattern(
  types: readonly DataType[],
  { nulls, key, ...marks }: Marks & { nulls: readonly string[]; key: readonly number[] },
): string | undefined {
  const delimiter = literalPattern(marks.delimiter);
  const quote = literalPattern(marks.quote);
  const words = nulls.filter((word) => word && ![...word].some((mark) => Object.values(marks).includes(mark)));
  const fields: string[] = [];
  for (const [at, type] of types.entries()) {
    const value = type.kind === 'text' ? `[^${delimiter}${quote}]+` : valuePattern(plainPart(type));
    if (value === undefined || (!value && key.includes(at))) return undefined;
    const bare = [value, ...(key.includes(at) ? [] : ['', ...words.map(literalPattern)])].join('|');
    const free = type.kind === 'text' && at > Math.max(...key);
    fields.push(free ? textPattern(marks) : `${bare}|${quote}(?:${bare})${quote}`);
  }
  return fields.map((field) => `(?:${field})`).join(delimiter);
}

/** A pattern whose only group captures the key field at index `at` of a plain line. */
export function fieldPattern(marks: Marks, at: number): string {
  const delimiter = literalPattern(marks.delimiter);
  const quote = literalPattern(marks.quote);
  return `^(?:[^${delimiter}]*${delimiter}){${at}}(?:${quote})?([^${delimiter}${quote}]*)`;
}

/**
 * Whether every value that `plainLinePattern` accepts for the guessed type `first` also fits the final type `later`.
 */
export function holdsPlainValues(later: DataType, first: DataType): boolean {
  if (later.kind === 'text' || first.kind === 'null') return true;
  const wider = widerType(later, plainPart(first));
  return wider !== undefined && sameType(wider, later);
}
