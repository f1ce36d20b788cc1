import { isNested } from '../model/data-type';
import type { Engine } from '../sql/engine';
import { id, sql, type Sql } from '../sql/sql';
import { type ColumnProfile, type Profile, wordsOf } from './profile';

const MAX_CANDIDATES = 9;
const MAX_KEY_COLUMNS = 4;
const SAMPLE_ROWS = 5000;
const MAX_TRIES = 12;
/** A column may be empty, or an identifier repeated, in this share of the rows and still be the key. */
const TOLERATED_SHARE = 0.02;

const IDENTIFIER =
  /(^| )(id|key|uuid|guid|code|sku|symbol|ticker|isin|ref|no|nr|num|number|pk)$|^(id|pk) |\w{3}[^a]id$/;
const QUALIFIER = /(^| )(line|seq|sequence|position|item|product|version|year|quarter|month|week|day|date|period)( |$)/;
/** These describe a record and only look like identifiers. */
const ATTRIBUTE = /(^| )(zip|postal|post|area|phone|mobile|fax|house|street) (code|no|nr|num|number)$/;
/** A part of a composite key may be empty in more of the rows, as a state is in some countries. */
const TOLERATED_IN_PART = 0.5;

const isIdentifier = ({ name }: ColumnProfile): boolean =>
  IDENTIFIER.test(wordsOf(name)) && !ATTRIBUTE.test(wordsOf(name));
const isQualifier = ({ name, type }: ColumnProfile): boolean => QUALIFIER.test(wordsOf(name)) || type.kind === 'date';

const namesOf = (columns: readonly ColumnProfile[]): Sql[] => columns.map(({ name }) => id(name));

/** How unlikely the column is as a part of the key. Keys lead a table, and amounts are unique only by chance. */
function costOf(column: ColumnProfile, place: number): number {
  if (isIdentifier(column)) return 1 + Math.min(place, 10) / 10;
  const lateness = Math.min(place, 6) / 2;
  if (isQualifier(column) || place === 0) return 2.1 + lateness / 2;
  if (column.type.kind === 'text' || column.type.kind === 'uuid') return 3 + lateness;
  return 7 + lateness;
}

function canBeInKey({ type, nulls }: ColumnProfile, rows: number): boolean {
  const fractional = type.kind === 'float' || (type.kind === 'decimal' && type.scale > 0);
  return !fractional && !isNested(type) && type.kind !== 'null' && nulls <= rows * TOLERATED_IN_PART;
}

function subsets<T>([first, ...rest]: readonly T[], most: number): T[][] {
  if (first === undefined || most === 0) return [[]];
  return [...subsets(rest, most - 1).map((others) => [first, ...others]), ...subsets(rest, most)];
}

/** The rows that would be quarantined under this key: those that share it and differ. */
export function conflictingRows(rows: Sql, key: readonly ColumnProfile[]): Sql {
  const names = namesOf(key);
  const keyed = sql`(${names}, 0)`;
  const repeated = sql`SELECT ${keyed} FROM ${rows} GROUP BY ${names} HAVING count(*) > 1`;
  return sql`(FROM (SELECT DISTINCT * FROM ${rows} WHERE ${keyed} IN (${repeated}))
    QUALIFY count(*) OVER (PARTITION BY ${names}) > 1)`;
}

/**
 * The likeliest set of columns that tells all different rows apart, if there is one. Sets are tried on a sample, and the
 * best is then proved on all the rows. Rows that disprove it join the sample.
 */
export async function proposeKey(engine: Engine, rows: Sql, profile: Profile): Promise<ColumnProfile[] | undefined> {
  const cost = (...columns: ColumnProfile[]): number =>
    columns.reduce((sum, column) => sum + costOf(column, profile.columns.indexOf(column)), 0);
  const candidates = profile.columns
    .filter((column) => canBeInKey(column, profile.rows))
    .sort((a, b) => cost(a) - cost(b))
    .slice(0, MAX_CANDIDATES);
  const sets = subsets(candidates, MAX_KEY_COLUMNS)
    .filter((set) => set.some(({ nulls }) => nulls <= (set.length === 1 ? profile.rows * TOLERATED_SHARE : 0)))
    .map((set) => profile.columns.filter((column) => set.includes(column)))
    .sort((a, b) => cost(...a) - cost(...b));
  if (sets.length === 0) return undefined;

  const conflicts = (key: ColumnProfile[]): Promise<number> => engine.count(conflictingRows(rows, key));
  let sample = await engine.materialize(sql`SELECT DISTINCT * FROM (FROM ${rows} LIMIT ${SAMPLE_ROWS})`);
  let unique: ColumnProfile[] | undefined;
  for (let tries = 0; tries < MAX_TRIES && !unique; tries++) {
    const tests = sets.map((set) => sql`count(DISTINCT hash(${namesOf(set)})) = count(*)`);
    const { passed } = await engine.one<{ passed: boolean[] }>(sql`SELECT [${tests}] AS passed FROM ${sample}`);
    const best = sets[passed.indexOf(true)];
    if (!best) break;
    const against = await engine.materialize(
      sql`FROM ${conflictingRows(rows, best)} ORDER BY ${namesOf(best)} LIMIT ${SAMPLE_ROWS}`,
    );
    if ((await engine.count(against)) === 0) unique = best;
    else sample = await engine.materialize(sql`FROM ${sample} UNION FROM ${against}`);
  }

  // An identifier with a few bad rows is a better key than one that a name or an amount happens to make unique.
  const likeliest = candidates.find(({ nulls }) => nulls <= profile.rows * TOLERATED_SHARE);
  const byChance = !unique || unique.some((column) => !isIdentifier(column) && !isQualifier(column));
  const nearly = likeliest && byChance && isIdentifier(likeliest);
  return nearly && (await conflicts([likeliest])) <= profile.rows * TOLERATED_SHARE ? [likeliest] : unique;
}
