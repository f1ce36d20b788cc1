// Finds the members that JSON rows have, and their types, and refuses rows that cannot be read as a table's.
import { isDeepStrictEqual } from 'node:util';
import { findColumn } from '../../model/columns';
import { InputError } from '../../model/errors';
import type { Engine } from '../../sql/engine';
import { matches } from '../../sql/reading/patterns';
import { spool } from '../../sql/spool';
import { id, or, sql, type Sql } from '../../sql/sql';
import { LIMITS, nestedTooDeep, rowTooLong } from '../limits';
import { familiarRowPattern } from './json-pattern';
import { type JsonMember, jsonMembersOf, type JsonShape, memberOf, type Structure } from './json-structure';

/** How many rows are surveyed first, so that the rows like them need not be. */
const SAMPLE_ROWS = 2000;
/** A longer pattern could be too large for RE2's fast matcher. This allows about 300 members. */
const LONGEST_PATTERN = 40_000;

// DuckDB infers a structure by recursion, and deep nesting can overflow its stack. So the depth of any row longer than
// this is checked first.
const SAFE_LENGTH = 1000;
const BRACKETS = sql`string_split(regexp_replace("json", '"(?:[^"\\\\]|\\\\.)*"|[^"\\[\\]{}]+', '', 'g'), '')`;
/** The deepest nesting in the row. The fold goes over its brackets, and keeps the current and the greatest depth. */
const DEPTH = sql`list_reduce(
  list_transform(${BRACKETS}, lambda mark: [CASE WHEN mark IN ('[', '{') THEN 1 ELSE -1 END, 1]),
  lambda so_far, step: [so_far[1] + step[1], greatest(so_far[2], so_far[1] + step[1])])[2]`;

/**
 * The members of the rows in `objects`, a relation with the text of one row in `json`. Finding a row's structure takes
 * several times as long as parsing it. So a sample is surveyed first, and then only the rows that are unlike it. The
 * result is the same as from surveying every row.
 */
export async function surveyMembers(
  engine: Engine,
  objects: Sql,
  name: string,
  sampleRows = SAMPLE_ROWS,
): Promise<JsonMember[]> {
  const { rows, longest } = await engine.one<{ rows: number; longest: number | null }>(
    sql`SELECT count(*)::DOUBLE AS "rows", max(strlen("json"))::DOUBLE AS longest FROM ${objects}`,
  );
  // DuckDB may accept objects larger than its `maximum_object_size`, so the limit is enforced here.
  if ((longest ?? 0) > LIMITS.lineLength) throw rowTooLong(name);
  if (rows <= sampleRows) return membersOf(engine, objects, name);

  const sample = await engine.materialize(sql`SELECT "json" FROM ${objects} LIMIT ${sampleRows}`);
  const sampled = await membersOf(engine, sample, name);
  // The first members are those of the sample's fullest row. A row with only some of them cannot affect their order.
  const { mostKeys } = await engine.one<{ mostKeys: number }>(
    sql`SELECT max(len(json_keys("json")))::INTEGER AS mostKeys FROM ${sample}`,
  );
  const pattern = familiarRowPattern(sampled.slice(0, mostKeys));
  if (pattern.length > LONGEST_PATTERN) return membersOf(engine, objects, name);
  const unfamiliar = await spool(engine, sql`SELECT "json" FROM ${objects} WHERE NOT ${matches(id('json'), pattern)}`);
  const members = await membersOf(engine, sql`(FROM ${sample} UNION ALL FROM ${unfamiliar})`, name);
  // If other rows change a nested type, the rows that were passed over could decide the order of its fields.
  const keepsNestedTypes = sampled.every(
    ({ name: key, shape }) => typeof shape === 'string' || isDeepStrictEqual(shape, findColumn(members, key)?.shape),
  );
  return keepsNestedTypes ? members : membersOf(engine, objects, name);
}

async function membersOf(engine: Engine, objects: Sql, name: string): Promise<JsonMember[]> {
  const found = await engine.one<{ strays: string; repeats: string; deep: string }>(sql`
    SELECT count(*) FILTER (json_type("json") IS DISTINCT FROM 'OBJECT') AS strays,
      count(*) FILTER (${repeatsKey(id('json'), { members: [] })}) AS repeats,
      count(*) FILTER (CASE WHEN strlen("json") > ${SAFE_LENGTH} THEN ${DEPTH} > ${LIMITS.nesting + 1} END) AS deep
    FROM ${objects}`);
  if (Number(found.strays) > 0) {
    throw new InputError(`${name} holds values that are not objects. Write each row as an object, such as {"id": 1}.`);
  }
  if (Number(found.repeats) > 0) throw repeatedKey(name);
  if (Number(found.deep) > 0) throw nestedTooDeep(name);
  // The structure is taken from one row of each layout, with the most keys first, so that the order of the columns does
  // not depend on the order of the rows.
  const keys = sql`json_keys("json")`;
  const allLayouts = sql`string_agg("json", ',' ORDER BY len(${keys}) DESC, ${keys}, layout)`;
  const { structure } = await engine.one<{ structure: string | null }>(sql`
    SELECT (json_structure('[' || ${allLayouts} || ']') -> 0)::VARCHAR AS structure
    FROM (SELECT json_structure("json") AS layout, any_value("json") AS "json" FROM ${objects} GROUP BY layout)`);
  const parsed = JSON.parse(structure ?? '{}') as Structure;
  return typeof parsed === 'string' ? [] : jsonMembersOf([parsed as Record<string, Structure>]);
}

export function repeatedKey(place: string): InputError {
  return new InputError(`${place} has an object that repeats a key. Give each key once; letter case does not count.`);
}

/** Whether an object that the shape describes, at any depth, has a key twice. */
export function repeatsKey(json: Sql, shape: JsonShape): Sql {
  if (typeof shape === 'string') return sql`false`;
  if ('item' in shape) {
    if (typeof shape.item === 'string') return sql`false`;
    return sql`list_bool_or(list_transform(json_extract(${json}, '$[*]'), lambda item: ${repeatsKey(sql`item`, shape.item)}))`;
  }
  const keys = sql`json_keys(${json})`;
  const nested = shape.members.filter((member) => typeof member.shape !== 'string');
  return or([
    sql`len(${keys}) > list_unique(list_transform(${keys}, lambda "key": lower("key")))`,
    ...nested.map((member) => repeatsKey(memberOf(json, member), member.shape)),
  ]);
}
