// Extracts values from JSON objects with every number exactly as it was written. DuckDB parses JSON numbers as floats,
// so they are put in quotes first.
import { JSON_STRING } from '../../sql/reading/json';
import { id, sql, type Sql } from '../../sql/sql';
import { cells } from '../source';
import { FILE_INDEX } from './file-format';
import { type JsonMember, type JsonShape, pointerTo } from './json-structure';

const NUMBER = String.raw`-?\d[\d.eE+-]*|-(?i:inf(?:inity)?)`;
const UP_TO_A_NUMBER = String.raw`((?:${JSON_STRING}|[^"\d-])*)(${NUMBER})`;

/**
 * Quotes every number, and puts `mark` just inside the quotes. The result is a list with the JSON as its first item.
 * That list ends in a number, so that every match begins outside a string.
 */
function withNumbersQuoted(json: Sql, mark = ''): Sql {
  return sql`regexp_replace('[' || ${json} || ',0]', ${UP_TO_A_NUMBER}, ${`\\1"${mark}\\2${mark}"`}, 'g')`;
}

/**
 * The characters that can come before an opening quote or an escaped one: a backslash, white space, and `{[,:`. After
 * any other character a quote closes a string, and with a colon behind it, that string is a key.
 */
const MAY_PRECEDE_OTHER_QUOTE = String.raw`\\\s{\[,:`;
const KEY_END_AND_NUMBER = String.raw`([^${MAY_PRECEDE_OTHER_QUOTE}]"\s*:\s*)(${NUMBER})`;
/** The keys whose end `KEY_END_AND_NUMBER` cannot recognize. */
const HAS_UNCLEAR_END = new RegExp(`[${MAY_PRECEDE_OTHER_QUOTE}]$`);

/**
 * Like `withNumbersQuoted`, for the numbers that directly follow a key. It is several times as fast, because it need not
 * follow the strings from the start of the row.
 */
function withMemberNumbersQuoted(json: Sql): Sql {
  return sql`'[' || regexp_replace(${json}, ${KEY_END_AND_NUMBER}, ${'\\1"\\2"'}, 'g') || ']'`;
}

/** Whether `withMemberNumbersQuoted` finds every number of a value with this shape. */
function hasNumbersOnlyAfterKeys(shape: JsonShape): boolean {
  // The type `JSON` stands for values of mixed types, which may be lists of numbers.
  if (typeof shape === 'string') return shape !== 'JSON';
  if ('item' in shape) {
    const { item } = shape;
    return typeof item === 'string' ? ['VARCHAR', 'BOOLEAN', 'NULL'].includes(item) : hasNumbersOnlyAfterKeys(item);
  }
  return shape.members.every(
    (member) => !member.keys.some((key) => HAS_UNCLEAR_END.test(key)) && hasNumbersOnlyAfterKeys(member.shape),
  );
}

/** Marks the quotes that we put around numbers. It is a Unicode noncharacter, so real text does not contain it. */
const MARK = '\ufdd0';

/**
 * The JSON text of a value whose type differs between rows. The quotes that we put around its numbers are removed
 * again.
 */
function mixedValue(pointer: string): Sql {
  return sql`regexp_replace(json_extract_string(${withNumbersQuoted(id('json'), MARK)}, ${pointer}),
    ${`"?${MARK}([^${MARK}]*)${MARK}"?`}, '\\1', 'g')`;
}

/** A list of the JSON texts at these pointers, in which every number is as it was written. */
export function exactJsonValues(json: Sql, pointers: readonly string[]): Sql {
  const marked = sql`json_extract(${withNumbersQuoted(json, MARK)}, [${pointers.map((pointer) => `/0${pointer}`)}])`;
  return sql`list_transform(${marked}::VARCHAR[], lambda marked: regexp_replace(marked, ${`"${MARK}([^${MARK}]*)${MARK}"`}, '\\1', 'g'))`;
}

/**
 * A query with a cell of text for each of the `members`, and `FILE_INDEX`. `objects` has the text of an object in
 * `json`. In the cell of a nested member, the numbers are still in quotes.
 */
export function memberTexts(objects: Sql, members: readonly JsonMember[]): Sql {
  const pointers: string[] = [];
  const values = members.map(({ keys, shape }) => {
    const ofKeys = keys.map((key) => {
      const pointer = `/0${pointerTo(key)}`;
      return shape === 'JSON' ? mixedValue(pointer) : sql`texts[${pointers.push(pointer)}]`;
    });
    return sql`coalesce(${ofKeys})`;
  });
  const unmixed = members.filter(({ shape }) => shape !== 'JSON');
  const quote = hasNumbersOnlyAfterKeys({ members: unmixed }) ? withMemberNumbersQuoted : withNumbersQuoted;
  const texts = sql`json_extract_string(${quote(id('json'))}, [${pointers}]::VARCHAR[])`;
  return sql`SELECT ${cells(values)}, ${FILE_INDEX} FROM (SELECT "json", ${texts} AS texts, ${FILE_INDEX} FROM ${objects})`;
}
