import { isDeepStrictEqual } from 'node:util';
import { findColumn, sameName } from '../../model/columns';
import {
  BIGINT,
  type Column,
  type DataType,
  isInstant,
  isNumber,
  NULL,
  sameType,
  valueFormatOf,
  typeName,
} from '../../model/data-type';
import { present } from '../../model/errors';
import type { Engine, Table } from '../../sql/engine';
import { withJoinsAsWritten } from '../../sql/optimizers';
import { and, id, sql, type Sql } from '../../sql/sql';
import { typeSql } from '../../sql/types';
import { type Opened, type OpenTable, type Both, typeTogether } from '../open';
import { matches } from '../../sql/reading/patterns';
import { nullIfNullWord } from '../typing/conversion';
import { bytesOfLines, type Lines } from '../files/csv-lines';
import { joinKnown, type JoinedRows } from './join-known';
import { matchedKey } from './match-rows';
import { fieldPattern, holdsPlainValues, plainLinePattern, recordPattern } from './plain-line';

// Finds the lines that two CSV files share, and parses only the others. It guesses the column types from the first
// lines, skips the shared lines that are "plain" (they certainly fit those types), infers the types of the rest, and
// then verifies that the skipped lines would not have changed them.

/** If the files share a smaller fraction of their lines, skipping them costs more than it saves. */
const LEAST_SHARE = 0.4;
/** How many pairs of lines with equal keys are enough to estimate that fraction. */
const SAMPLED_PAIRS = 1000;
/** How many first lines of one file are looked for in the other. The more they are, the sooner enough are found. */
const PAIRED_LINES = 60_000;
/** A tenth of what a skipped line may hold in a 32-bit column, so that later numbers have room to grow. */
const SMALL_NUMBER = 100_000_000;

export interface RemainingRows {
  /** The rows that remain, with the types that the whole files would get. */
  tables: Both<OpenTable>;
  /** The key of each pair of lines that was skipped. The caller must check that no other row has one of these keys. */
  shared: Table;
}

/** One of the two CSV files of a comparison. The first is called the base. */
export interface CsvSide extends Opened {
  /** The file's lines as text, and the way to split them into fields. */
  lines: Lines;
  /** The first lines, from which the column types are guessed. */
  head: Sql;
}

/** Returns undefined if skipping lines would not save time, or could change a column's type. */
export async function skipSharedLines(
  engine: Engine,
  sides: Both<CsvSide>,
  key: readonly string[],
): Promise<RemainingRows | undefined> {
  const [base, other] = sides;
  const fields = base.source.pieces[0]?.fields ?? [];
  const places = key.map((name) => fields.findIndex((field) => sameName(field.name, name)));
  const keyText = (place: number): Sql => sql`regexp_extract(line, ${fieldPattern(base.lines, place)}, 1)`;
  if (places.includes(-1) || !(await mostlyShared(engine, sides, places.map(keyText)))) return undefined;
  const guess = await typeLines(engine, sides, [base.head, other.head]);
  // A plain line may hold anything in a text column. So the first lines must already have settled, on both sides, all
  // that type inference could learn about such a column. A table has `plain` if its values are formatted as programs
  // write them, and is `conclusive` if further values could not change how any column is compared.
  if (!guess?.tables.every(({ plain }) => plain?.conclusive)) return undefined;
  const { delimiter, quote } = base.lines;
  const nulls = base.spec['null-values'] ?? [];
  const types = await plainTypes(engine, guess, places);
  const pattern = plainLinePattern(types, { delimiter, quote, nulls, key: places });
  if (!pattern) return undefined;
  const plainLines = await engine.count(sql`${other.head} WHERE ${matches(sql`line`, pattern)}`);
  if (plainLines < LEAST_SHARE * (await engine.count(other.head))) return undefined;

  const fieldAt = (place: number): Column => present(guess.fields[place], 'a guessed field');
  const columns = places.map(fieldAt);
  const keys = places.map(
    (place, at) =>
      sql`try_cast(${nullIfNullWord(keyText(place), nulls)} AS ${typeSql(fieldAt(place).type)}) AS ${matchedKey(at)}`,
  );
  const joined = await joinLines(engine, sides, pattern, keys);
  if (!joined) return undefined;

  const linesOf = (rows: Sql): Promise<Sql> => engine.materialize(sql`SELECT line FROM ${rows}`);
  const rest = await typeLines(engine, sides, [await linesOf(joined.unmatched), await linesOf(joined.new)]);
  const fitsSkippedLines = ({ type }: Column, at: number): boolean =>
    (places.includes(at) ? sameType : holdsPlainValues)(type, present(types[at], 'a guessed type'));
  if (!rest?.fields.every(fitsSkippedLines)) return undefined;
  // A column that was guessed as numbers or times may have turned out as text. It is then compared according to what
  // most of its values are, and the skipped lines could have changed that majority.
  const dependsOnSkippedLines = ({ name, type }: Column): boolean => {
    const { holds: content, numbers } = valueFormatOf(type);
    const guessed = findColumn(guess.fields, name)?.type ?? NULL;
    const majorityIsAsGuessed = isNumber(guessed)
      ? content === 'numbers' && /plain|point/.test(numbers)
      : content === 'times';
    return type.kind === 'text' && (isNumber(guessed) || isInstant(guessed)) && !majorityIsAsGuessed;
  };
  if (rest.tables.some((table) => table.columns.some(dependsOnSkippedLines))) return undefined;
  const keyColumns = columns.map(({ name }, at) => sql`${matchedKey(at)} AS ${id(name)}`);
  const rows = sql`(SELECT ${keyColumns} FROM ${joined.matched})`;
  return { tables: rest.tables, shared: { columns, rows } };
}

/** Some lines of both files as typed rows, and the name and type of each of their fields. */
interface TypedLines {
  tables: Both<OpenTable>;
  fields: Column[];
}

/**
 * The type that each field of a skipped line must fit. It is the guessed one, except that a column of small whole numbers
 * gets 32 bits. If a later line has decimal places there, the skipped numbers then fit the resulting decimal type too.
 */
async function plainTypes(engine: Engine, guess: TypedLines, keyPlaces: readonly number[]): Promise<DataType[]> {
  const tests = guess.fields.map(({ name, type }, at) =>
    sameType(type, BIGINT) && !keyPlaces.includes(at)
      ? sql`${id(name)} BETWEEN ${-SMALL_NUMBER} AND ${SMALL_NUMBER}`
      : sql`false`,
  );
  const { isSmall } = await engine.one<{ isSmall: (boolean | null)[] }>(
    sql`SELECT [${tests.map((test) => sql`bool_and(${test})`)}] AS isSmall FROM ${guess.tables[0].rows}`,
  );
  return guess.fields.map(({ type }, at) => (isSmall[at] ? { kind: 'integer', bits: 32 } : type));
}

/**
 * Infers the types of some lines from each side. Returns undefined unless both sides get the same types, so that a
 * shared line means the same on both.
 */
async function typeLines(engine: Engine, sides: Both<CsvSide>, some: Both<Sql>): Promise<TypedLines | undefined> {
  const isCompleteRecord = matches(sql`line`, recordPattern(sides[0].lines));
  if ((await engine.count(sql`(FROM ${some[0]} UNION ALL FROM ${some[1]}) WHERE NOT ${isCompleteRecord}`)) > 0)
    return undefined;
  async function only({ source, spec, key, showValues, lines }: CsvSide, kept: Sql): Promise<Opened> {
    // A piece is a group of files with the same layout. Each side has exactly one.
    const { name, fields, delimiter } = present(source.pieces[0], 'the piece of a file');
    const pieces = [{ name, fields, delimiter, rows: await lines.split(kept) }];
    const textBytes = await bytesOfLines(engine, kept);
    return { spec, key, showValues, source: { ...source, pieces, textBytes } };
  }
  const tables = await typeTogether(engine, [await only(sides[0], some[0]), await only(sides[1], some[1])]);
  const [first, second] = tables.map(({ columns, plain }) => ({
    types: columns.map(({ name, type }) => [name, typeName(type)]),
    fields: plain?.fields,
  }));
  return first?.fields && isDeepStrictEqual(first, second) ? { tables, fields: first.fields } : undefined;
}

/**
 * Estimates whether enough lines are shared, by pairing the other side's first lines with the base's by the text of
 * their keys. The scan of the base ends when it has enough pairs, whether or not their lines are equal.
 */
async function mostlyShared(engine: Engine, [base, other]: Both<CsvSide>, keyTexts: readonly Sql[]): Promise<boolean> {
  const wanted = Math.min(SAMPLED_PAIRS, await engine.count(other.head));
  const keyed = (lines: Sql): Sql => sql`(SELECT line, hash(${keyTexts}) AS key_hash FROM ${lines})`;
  const firstLines = sql`(FROM ${other.lines.rows} LIMIT ${PAIRED_LINES})`;
  const pairs = sql`SELECT base.line = other.line AS is_shared
    FROM ${keyed(base.lines.rows)} base JOIN ${keyed(firstLines)} other USING (key_hash) LIMIT ${wanted}`;
  const shared = await withJoinsAsWritten(engine, () => engine.count(sql`(${pairs}) WHERE is_shared`));
  return shared >= LEAST_SHARE * wanted;
}

/**
 * Joins the files on their lines. A plain line that both have gives a row with only its key. Any other line gives a row
 * with its text in `line`. The first lines of each file are never skipped, so that the final types account for them.
 * Returns undefined if duplicate lines make the join too large.
 */
async function joinLines(
  engine: Engine,
  [base, other]: Both<CsvSide>,
  pattern: string,
  keys: readonly Sql[],
): Promise<JoinedRows | undefined> {
  const heads = sql`(FROM ${base.head} UNION ALL FROM ${other.head})`;
  const { length } = await engine.one<{ length: number }>(sql`SELECT avg(strlen(line)) AS length FROM ${heads}`);
  const limit = Math.ceil((2 * (base.lines.bytes + other.lines.bytes)) / length);
  const maySkip = and([matches(sql`line`, pattern), sql`line NOT IN ${heads}`]);
  const joined = await joinKnown(engine, {
    exported: sql`(SELECT line, true AS may_skip, ${keys} FROM ${other.lines.rows})`,
    known: sql`(SELECT line, ${maySkip} AS may_skip FROM ${base.lines.rows})`,
    identity: ['line', 'may_skip'],
    keep: ({ isNew, isUnmatched }) => [
      sql`CASE WHEN ${isUnmatched} THEN known.line WHEN ${isNew} THEN exported.line END AS line`,
      ...keys.map((_, at) => matchedKey(at)),
    ],
    limit,
  });
  return (await engine.count(joined.all)) < limit ? joined : undefined;
}
