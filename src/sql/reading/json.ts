// Builds SQL that recognizes JSON text, and rewrites it so that two texts are the same if they hold the same value.
// DuckDB's own parser is used only to validate and to decode strings, because it reads numbers as floats.
import { id, sql, type Sql } from '../sql';
import { withValue } from '../with-value';

/** A pattern for a string of JSON, with its quotes. */
export const JSON_STRING = String.raw`"(?:[^"\\]|\\.)*"`;
/** A key with its colon, a string, a number, a word such as `true`, or a bracket. Commas and white space are skipped. */
const TOKEN = String.raw`${JSON_STRING}(?:\s*:)?|[-+.\w]+|[{}\[\]]`;
/** What DuckDB accepts and JSON does not: a trailing comma, NaN and infinity. */
const EXTENSION = String.raw`(?i),\s*[\]}]|nan|inf`;
/** In objects that enclose this many levels of others, the order of keys counts. MySQL stores no deeper JSON. */
const MOST_LEVELS = 100;

/** Whether the text is JSON by RFC 8259. Null for null. */
export function isJson(text: Sql): Sql {
  const outsideStrings = sql`regexp_replace(${text}, ${JSON_STRING}, '""', 'g')`;
  return sql`(json_valid(${text}) AND
    CASE WHEN regexp_matches(${text}, ${EXTENSION}) THEN NOT regexp_matches(${outsideStrings}, ${EXTENSION}) ELSE true END)`;
}

/**
 * Text that is the same for two JSON texts if they have the same value. It is not JSON itself. Text that is not JSON is
 * kept behind a `?`, so it equals only the same text.
 *
 * `{"b": 1.50, "a": ["x"]}` first becomes `{|62:15e-1;|61:[s78;]}`: strings are in hex, so every bracket and separator
 * that remains is one of ours. Sorting the object's members then gives `(61:[s78;],62:15e-1;)`.
 *
 * `normalize` is applied to each string that is a value, and to text that is not JSON.
 */
export function canonicalJson(text: Sql, normalize: (string: Sql) => Sql = (string) => string): Sql {
  return withValue('__json_text', text, (json) => {
    const token = id('__token');
    const tokens = sql`list_transform(regexp_extract_all(${json}, ${TOKEN}), lambda ${token}: ${canonicalToken(token, normalize)})`;
    const sorted = withValue('__tokens', sql`array_to_string(${tokens}, '')`, withSortedObjects);
    return sql`CASE WHEN ${isJson(json)} THEN ${sorted} ELSE '?' || ${normalize(json)} END`;
  });
}

function canonicalToken(token: Sql, normalize: (string: Sql) => Sql): Sql {
  return sql`CASE
    WHEN ends_with(${token}, ':') THEN '|' || hex(${unquoted(sql`rtrim(${token}, ${': \t\r\n'})`)}) || ':'
    WHEN starts_with(${token}, '"') THEN 's' || hex(${normalize(unquoted(token))}) || ';'
    WHEN ${token} IN ('{', '}', '[', ']', 'true', 'false', 'null') THEN ${token}
    ELSE ${canonicalNumber(token)} || ';' END`;
}

function unquoted(quoted: Sql): Sql {
  return sql`(CASE WHEN contains(${quoted}, ${'\\'}) THEN json_extract_string(${quoted}, '$') ELSE ${quoted}[2:-2] END)`;
}

/** The significant digits and a power of ten. A number whose exponent has more than 18 digits stays as it is written. */
function canonicalNumber(number: Sql): Sql {
  const pattern = String.raw`^(-?)(\d+)\.?(\d*)[eE]?(.*)$`;
  const split = sql`regexp_extract(${number}, ${pattern}, ['sign', 'whole', 'fraction', 'exponent'])`;
  return withValue('__number', split, (parts) => {
    const digits = sql`rtrim(${parts}['whole'] || ${parts}['fraction'], '0')`;
    const written = sql`TRY_CAST(coalesce(nullif(${parts}['exponent'], ''), '0') AS BIGINT)::HUGEINT`;
    const exponent = sql`(${written} + strlen(${parts}['whole']) - strlen(${digits}))`;
    return sql`CASE WHEN ${digits} = '' THEN '0'
      ELSE coalesce(${parts}['sign'] || ltrim(${digits}, '0') || 'e' || ${exponent}::VARCHAR, ${number}) END`;
  });
}

/**
 * SQL expressions cannot recurse, so this works in rounds from the inside. Each round sorts the objects that enclose no
 * unsorted one, and turns their braces into parentheses.
 */
function withSortedObjects(tokens: Sql): Sql {
  // The first round takes all the innermost objects, and each later one at least one more.
  const innermost = sql`len(regexp_extract_all(${tokens}, ${String.raw`\{[^{}]*\}`}))`;
  const rounds = sql`least(len(string_split(${tokens}, '{')) - ${innermost}, ${MOST_LEVELS})`;
  // An object is innermost if its `}` comes before the next `{`. The first piece had no `{`, so that is cut off again.
  const round = sql`array_to_string(list_transform(string_split(__so_far, '{'), lambda __piece:
    CASE WHEN contains(__piece, '}')
      THEN '(' || ${sortedMembers(sql`split_part(__piece, '}', 1)`)} || ')' || substr(__piece, instr(__piece, '}') + 1)
      ELSE '{' || __piece END), '')[2:]`;
  return sql`list_reduce(list_resize([${tokens}], ${rounds} + 1, ''), lambda __so_far, __round:
    CASE WHEN contains(__so_far, '{') THEN ${round} ELSE __so_far END)`;
}

/** Of a repeated key only the last value counts, as in PostgreSQL's `jsonb`, MySQL and JavaScript. */
function sortedMembers(object: Sql): Sql {
  return withValue('__members', sql`string_split(${object}, '|')[2:]`, (members) => {
    const keys = sql`list_transform(${members}, lambda __member: split_part(__member, ':', 1))`;
    const lastOfEachKey = withValue(
      '__keys',
      keys,
      (all) => sql`list_filter(${members}, lambda __member, __at: NOT list_contains(${all}[__at + 1:], ${all}[__at]))`,
    );
    const distinct = sql`CASE WHEN list_unique(${keys}) = len(${members}) THEN ${members} ELSE ${lastOfEachKey} END`;
    return sql`coalesce(array_to_string(list_sort(${distinct}), ','), '')`;
  });
}
