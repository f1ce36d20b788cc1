import { quoteNames } from '../../model/columns';
import { BIGINT, BOOLEAN, type DataType, DOUBLE, isNested, TEXT } from '../../model/data-type';
import { InputError } from '../../model/errors';
import type { Engine } from '../../sql/engine';
import { id, sql, type Sql } from '../../sql/sql';
import { typeSql } from '../../sql/types';
import { LIMITS, nestedTooDeep } from '../limits';
import { cell, cells, checkNames, type Field, NOT_RAGGED, type Piece } from '../source';
import { canonical, survivesAsFloat, withSignedExponent } from '../typing/numbers';
import { FILE } from './file-format';

/** What `json_structure` gives: a type's name, or the same in a list or an object. */
type Structure = string | Structure[] | { [key: string]: Structure };

const NUMBER = '-?(?:\\d[\\d.eE+-]*|Infinity|inf)';
const UP_TO_A_NUMBER = `((?:"(?:[^"\\\\]|\\\\.)*"|[^"\\d-])*)(${NUMBER})`;

/**
 * DuckDB parses JSON numbers as floats, so they are put in quotes first. The row is wrapped in a list that ends in a
 * number, so that every match begins outside a string.
 */
const withNumbersQuoted = (json: Sql, mark = ''): Sql =>
  sql`regexp_replace('[' || ${json} || ',0]', ${UP_TO_A_NUMBER}, ${`\\1"${mark}\\2${mark}"`}, 'g')`;

/** Unicode keeps this code point out of text. */
const MARK = '\ufdd0';

/** The text of a value that is an object in some rows and not in others. Numbers within it lose their quotes again. */
const mixedValue = (pointer: string): Sql =>
  sql`regexp_replace(json_extract_string(${withNumbersQuoted(id('json'), MARK)}, ${pointer}),
    ${`"?${MARK}([^${MARK}]*)${MARK}"?`}, '\\1', 'g')`;

// DuckDB finds a structure by recursion, so a row that is long enough to exhaust its stack is measured first.
const SAFE_LENGTH = 1000;
const BRACKETS = sql`string_split(regexp_replace("json", '"(?:[^"\\\\]|\\\\.)*"|[^"\\[\\]{}]+', '', 'g'), '')`;
const DEPTH = sql`list_reduce(
  list_transform(${BRACKETS}, lambda mark: [CASE WHEN mark IN ('[', '{') THEN 1 ELSE -1 END, 1]),
  lambda so_far, step: [so_far[1] + step[1], greatest(so_far[2], so_far[1] + step[1])])[2]`;

/** A piece from `objects`, a relation with the raw text of one object in `json`, and `FILE`. Undefined without rows. */
export async function jsonPiece(engine: Engine, objects: Sql, name: string): Promise<Piece | undefined> {
  const structure = await structureOf(engine, objects, name);
  const entries = Object.entries(structure);
  if (entries.length === 0) return undefined;
  checkNames(
    entries.map(([key]) => key),
    name,
  );
  const pointers = entries.map(([key]) => `/0/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`);
  const extracted = pointers.map((pointer, at) =>
    entries[at]?.[1] === 'JSON' ? mixedValue(pointer) : sql`texts[${at + 1}]`,
  );
  const texts = await engine.materialize(sql`
    SELECT ${cells(extracted)}, ${FILE}
    FROM (SELECT "json", json_extract_string(${withNumbersQuoted(id('json'))}, [${pointers}]) AS texts, ${FILE} FROM ${objects})`);

  const fields: Field[] = [];
  for (const [at, [key, shape]] of entries.entries()) {
    if (typeof shape === 'string') fields.push({ name: key, quoted: shape === 'VARCHAR' });
    else
      fields.push({
        name: key,
        type: nestedType(
          shape,
          await exactNumbers(engine, texts, cell(at)),
          `The column ${quoteNames([key])} of ${name}`,
        ),
      });
  }
  const values = fields.map(({ type }, at) => {
    // A cast would refuse an object that lacks a field which others have.
    if (type && isNested(type)) return sql`json_transform(${cell(at)}, ${JSON.stringify(typeSql(type).text)})`;
    return entries[at]?.[1] === 'DOUBLE' ? withSignedExponent(cell(at)) : cell(at);
  });
  return { name, fields, rows: sql`(SELECT ${cells(values)}, ${NOT_RAGGED}, ${FILE} FROM ${texts})` };
}

async function structureOf(engine: Engine, objects: Sql, name: string): Promise<Record<string, Structure>> {
  const keys = sql`json_keys("json")`;
  const found = await engine.one<{ strays: string; repeats: string; deep: string }>(sql`
    SELECT count(*) FILTER (json_type("json") IS DISTINCT FROM 'OBJECT') AS strays,
      count(*) FILTER (len(${keys}) > list_unique(${keys})) AS repeats,
      count(*) FILTER (CASE WHEN strlen("json") > ${SAFE_LENGTH} THEN ${DEPTH} > ${LIMITS.nesting + 1} END) AS deep
    FROM ${objects}`);
  if (Number(found.strays) > 0) {
    throw new InputError(`${name} holds values that are not objects. Write each row as an object, such as {"id": 1}.`);
  }
  if (Number(found.repeats) > 0) throw new InputError(`${name} has an object that repeats a key. Give each key once.`);
  if (Number(found.deep) > 0) throw nestedTooDeep(name);
  // One row of each layout, the fullest first: the order of the columns must not depend on that of the rows.
  const { structure } = await engine.one<{ structure: string | null }>(sql`
    SELECT (json_structure('[' || string_agg("json", ',' ORDER BY len(${keys}) DESC, layout) || ']') -> 0)::VARCHAR AS structure
    FROM (SELECT json_structure("json") AS layout, any_value("json") AS "json" FROM ${objects} GROUP BY layout)`);
  const parsed = JSON.parse(structure ?? '{}') as Structure;
  return typeof parsed === 'string' ? {} : (parsed as Record<string, Structure>);
}

/** Whether a bigint, and a double, can hold each of the numbers inside a nested column. */
function exactNumbers(engine: Engine, rows: Sql, column: Sql): Promise<{ bigint: boolean; double: boolean }> {
  const number = canonical(id('n'), 'plain');
  return engine.one(sql`
    SELECT count(*) FILTER (regexp_full_match(n, '-?\\d+') AND try_cast(n AS BIGINT) IS NULL) = 0 AS "bigint",
      count(*) FILTER (NOT ${survivesAsFloat(number)}) = 0 AS "double"
    FROM (SELECT unnest(regexp_extract_all(${column}, '"(-?\\d+(?:\\.\\d+)?(?:[eE][-+]?\\d+)?)"', 1)) AS n FROM ${rows})`);
}

function nestedType(shape: Structure, exact: { bigint: boolean; double: boolean }, place: string, depth = 0): DataType {
  if (depth > LIMITS.nesting) throw nestedTooDeep(place);
  const inner = (part: Structure): DataType => nestedType(part, exact, place, depth + 1);
  if (Array.isArray(shape)) return { kind: 'list', item: inner(shape[0] ?? 'NULL') };
  if (typeof shape === 'object') {
    checkNames(Object.keys(shape), place);
    const fields = Object.entries(shape).map(([name, part]) => ({ name, type: inner(part) }));
    return fields.length > 0 ? { kind: 'struct', fields } : TEXT;
  }
  if (shape === 'BOOLEAN') return BOOLEAN;
  if (shape.endsWith('INT') && exact.bigint) return BIGINT;
  return shape === 'DOUBLE' && exact.double ? DOUBLE : TEXT;
}
