// Merges the structures that DuckDB reports for JSON values, treating keys that differ only in letter case as one.
import { foldName } from '../../model/columns';
import { sql, type Sql } from '../../sql/sql';
import { groupBy } from './file-format';

/** What `json_structure` gives: a type's name, or the same in a list or an object. */
export type Structure = string | Structure[] | { [key: string]: Structure };

/**
 * A field of an object. `keys` lists the forms of its name that occur in the rows, which differ only in letter case.
 */
export interface JsonMember {
  name: string;
  keys: string[];
  shape: JsonShape;
}

export type JsonShape = string | { item: JsonShape } | { members: JsonMember[] };

export const pointerTo = (key: string): string => `/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`;

/** The member's value in the JSON `object`, in whichever letter case the object has its name. */
export const memberOf = (object: Sql, { keys }: JsonMember): Sql =>
  sql`coalesce(${keys.map((key) => sql`json_extract(${object}, ${pointerTo(key)})`)})`;

const isObject = (structure: Structure): structure is Record<string, Structure> =>
  typeof structure === 'object' && !Array.isArray(structure);

export function jsonMembersOf(objects: readonly Record<string, Structure>[]): JsonMember[] {
  const entries = objects.flatMap((object) => Object.entries(object));
  return groupBy(entries, ([name]) => foldName(name)).map((group) => ({
    name: group[0][0],
    keys: [...new Set(group.map(([name]) => name))],
    shape: shapeOf(group.map(([, structure]) => structure)),
  }));
}

/** Merges structures as `json_structure` does. The type `JSON` stands for values of mixed types. */
function shapeOf(structures: readonly Structure[]): JsonShape {
  const filled = structures.filter((structure) => structure !== 'NULL');
  if (filled.length === 0) return 'NULL';
  if (filled.every(isObject)) return { members: jsonMembersOf(filled) };
  if (filled.every((structure) => Array.isArray(structure))) return { item: shapeOf(filled.flat()) };
  if (!filled.every((structure) => typeof structure === 'string')) return 'JSON';
  if (new Set(filled).size === 1) return filled[0] ?? 'NULL';
  if (filled.every((type) => type.endsWith('INT'))) return 'BIGINT';
  return filled.every((type) => /INT$|DOUBLE/.test(type)) ? 'DOUBLE' : 'JSON';
}

/** Whether any field, at any depth, occurs in more than one letter case. */
export function hasMixedCase(shape: JsonShape): boolean {
  if (typeof shape === 'string') return false;
  if ('item' in shape) return hasMixedCase(shape.item);
  return shape.members.some((member) => member.keys.length > 1 || hasMixedCase(member.shape));
}
