// Turns JSON objects into columns, without passing any number through a float. A piece is a group of files with the
// same layout.
import { quoteNames } from '../../model/columns';
import { BIGINT, BOOLEAN, type DataType, DOUBLE, TEXT } from '../../model/data-type';
import type { Engine } from '../../sql/engine';
import { canonical, survivesAsFloat, withSignedExponent } from '../../sql/reading/numbers';
import { id, sql, type Sql } from '../../sql/sql';
import { typeSql } from '../../sql/types';
import { LIMITS, nestedTooDeep } from '../limits';
import { cellColumn, cells, checkNames, type SourceField, NOT_RAGGED, type Piece } from '../source';
import { FILE_INDEX } from './file-format';
import { hasMixedCase, type JsonMember, type JsonShape, memberOf } from './json-structure';
import { repeatedKey, repeatsKey, surveyMembers } from './json-survey';
import { memberTexts } from './json-values';

/**
 * A piece from `objects`, a relation with the raw text of one object in `json`, and `FILE_INDEX`. Undefined without
 * rows. The objects and arrays of the fields that `keepsJson` accepts stay the text that they are, and get no nested
 * type.
 */
export async function jsonPiece(
  engine: Engine,
  objects: Sql,
  name: string,
  keepsJson: (field: string) => boolean = () => false,
): Promise<Piece | undefined> {
  const members = (await surveyMembers(engine, objects, name)).map((member): JsonMember =>
    typeof member.shape === 'object' && keepsJson(member.name) ? { ...member, shape: 'JSON' } : member,
  );
  if (members.length === 0) return undefined;
  checkNames(members, name);
  const texts = await engine.materialize(memberTexts(objects, members));

  const fields: SourceField[] = [];
  const values: Sql[] = [];
  for (const [at, { name: key, shape }] of members.entries()) {
    if (typeof shape === 'string') {
      fields.push({ name: key, quoted: shape === 'VARCHAR' });
      values.push(shape === 'DOUBLE' ? withSignedExponent(cellColumn(at)) : cellColumn(at));
      continue;
    }
    const place = `The column ${quoteNames([key])} of ${name}`;
    const type = nestedType(shape, await exactNumbers(engine, texts, cellColumn(at)), place);
    if ((await engine.count(sql`${texts} WHERE ${repeatsKey(cellColumn(at), shape)}`)) > 0) throw repeatedKey(place);
    fields.push({ name: key, type });
    // A cast would refuse an object that lacks a field which others have.
    const transformed = sql`json_transform(${withUniformKeys(cellColumn(at), shape)}, ${JSON.stringify(typeSql(type).text)})`;
    values.push(type.kind === 'text' ? cellColumn(at) : transformed);
  }
  return {
    name,
    fields,
    omitsNulls: true,
    rows: sql`(SELECT ${cells(values)}, ${NOT_RAGGED}, ${FILE_INDEX} FROM ${texts})`,
  };
}

/** Rewrites the JSON so that each key has one letter case in all rows, because `json_transform` is case-sensitive. */
function withUniformKeys(json: Sql, shape: JsonShape): Sql {
  if (typeof shape === 'string' || !hasMixedCase(shape)) return json;
  if ('item' in shape) {
    const items = sql`list_transform(json_extract(${json}, '$[*]'), lambda item: ${withUniformKeys(sql`item`, shape.item)})`;
    return sql`CASE WHEN json_type(${json}) = 'ARRAY' THEN to_json(${items}) END`;
  }
  const entries = shape.members.map((member) => [member.name, withUniformKeys(memberOf(json, member), member.shape)]);
  return sql`CASE WHEN json_type(${json}) = 'OBJECT' THEN json_object(${entries}) END`;
}

/** Whether a bigint, and a double, can hold each of the numbers inside a nested column. */
function exactNumbers(engine: Engine, rows: Sql, column: Sql): Promise<{ bigint: boolean; double: boolean }> {
  const number = canonical(id('n'), 'plain');
  return engine.one(sql`
    SELECT count(*) FILTER (regexp_full_match(n, '-?\\d+') AND try_cast(n AS BIGINT) IS NULL) = 0 AS "bigint",
      count(*) FILTER (NOT ${survivesAsFloat(number)}) = 0 AS "double"
    FROM (SELECT unnest(regexp_extract_all(${column}, '"(-?\\d+(?:\\.\\d+)?(?:[eE][-+]?\\d+)?)"', 1)) AS n FROM ${rows})`);
}

function nestedType(shape: JsonShape, exact: { bigint: boolean; double: boolean }, place: string, depth = 0): DataType {
  if (depth > LIMITS.nesting) throw nestedTooDeep(place);
  const inner = (part: JsonShape): DataType => nestedType(part, exact, place, depth + 1);
  if (typeof shape === 'object') {
    if ('item' in shape) return { kind: 'list', item: inner(shape.item) };
    const fields = shape.members.map((member) => ({ name: member.name, type: inner(member.shape) }));
    checkNames(fields, place);
    return fields.length > 0 ? { kind: 'struct', fields } : TEXT;
  }
  if (shape === 'BOOLEAN') return BOOLEAN;
  if (shape.endsWith('INT') && exact.bigint) return BIGINT;
  return shape === 'DOUBLE' && exact.double ? DOUBLE : TEXT;
}
