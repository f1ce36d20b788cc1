// Builds a regular expression for the JSON rows that cannot add anything to a known structure: they have no other key,
// no key twice, and no value of another type. It is only matched against valid JSON, so commas are simply passed over.
// It accepts less than it could. That is safe, because a row that does not match is surveyed as usual.
import { JSON_STRING } from '../../sql/reading/json';
import { literalPattern } from '../../sql/reading/patterns';
import type { JsonMember, JsonShape } from './json-structure';

/** DuckDB may take a longer integer for a float. The `\b` keeps a long one from matching as several in a list. */
const INTEGER = String.raw`(?:0|-?[1-9]\d{0,17})\b`;
const NUMBER = String.raw`-?\d{1,18}(?:\.\d+)?(?:[eE][-+]?\d\d?)?\b`;

/**
 * The patterns for the types that `json_structure` names. `JSON` has none: it stands for mixed types, but also for an
 * empty object, to which any value would add something.
 */
const SCALARS: Partial<Record<string, string>> = {
  VARCHAR: JSON_STRING,
  BOOLEAN: 'true|false',
  BIGINT: INTEGER,
  UBIGINT: INTEGER,
  HUGEINT: INTEGER,
  DOUBLE: NUMBER,
};

function nonNullPattern(shape: JsonShape): string | undefined {
  if (typeof shape === 'string') return SCALARS[shape];
  if ('item' in shape) return String.raw`\[\s*(?:${valuePattern(shape.item)})*\]`;
  // Each key is required here. Rows with fewer could decide the order of a nested type's fields.
  return String.raw`\{\s*${shape.members.map(memberPattern).join('')}\}`;
}

/** A value or null, with the comma and the white space that follow it. */
function valuePattern(shape: JsonShape): string {
  const nonNull = nonNullPattern(shape);
  return String.raw`(?:null${nonNull === undefined ? '' : `|${nonNull}`})[\s,]*`;
}

function memberPattern({ name, shape }: JsonMember): string {
  return String.raw`${literalPattern(JSON.stringify(name))}\s*:\s*${valuePattern(shape)}`;
}

/** Matches an object that has some of these members, in this order. */
export function familiarRowPattern(members: readonly JsonMember[]): string {
  return String.raw`\{\s*${members.map((member) => `(?:${memberPattern(member)})?`).join('')}\}`;
}
