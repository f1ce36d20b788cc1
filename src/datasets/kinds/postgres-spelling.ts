// PostgreSQL gives a value back in a spelling of its own: {"a":1} as {"a": 1}, P1D as 1 day, a UUID in lower case.
// Only the server knows the rules of every type, so it is asked what it would make of the export's values.
import { findColumn, hasName } from '../../model/columns';
import { type Column, type DataType, isNested, sameType, TEXT } from '../../model/data-type';
import type { DatasetSpec } from '../../model/dataset';
import { present } from '../../model/errors';
import type { Engine, Table } from '../../sql/engine';
import { id, raw, sql, type Sql } from '../../sql/sql';
import { convert } from '../convert';
import type { Spelling, SpellingSides } from '../kind';
import { assertTable } from './postgres-apply';
import { describeRelation, findTable, isDecimal, type PostgresColumn, storedColumn } from './postgres-catalog';
import { NEUTRAL_INPUT, type Postgres, withPostgres, withSettings } from './postgres-connection';
import { dumpRelation, loadDump } from './postgres-read';
import { copyRows } from './postgres-stage';
import { fromPostgres, toPostgres } from './postgres-values';

const KEEP_THEIR_TEXT = ['text', 'varchar', 'json'];

/** Changes nothing in the database: its temporary objects are rolled back. */
export function findSpellings(engine: Engine, spec: DatasetSpec, sides: SpellingSides): Promise<Spelling[]> {
  assertTable(spec);
  return withPostgres(spec.path, sql`BEGIN`, engine.signal, async (db) => {
    const stored = await describeRelation(db, (await findTable(db, spec.table)).relation);
    const spellings: Spelling[] = [];
    for (const read of sides.target.columns) {
      const ours = findColumn(sides.exported.columns, read.name);
      const theirs = storedColumn(spec, stored, sides.nameIn(read.name));
      if (!ours || !theirs || !mayRespell(ours.type, read.type, theirs, hasName(sides.key, read.name))) continue;
      const spelling = await spellingOf(engine, db, sides, { ours, read, theirs });
      if (spelling) spellings.push(spelling);
    }
    return spellings;
  });
}

/** Other pairs of types are compared by value already. Keys are not, since they are joined as they are spelled. */
function mayRespell(ours: DataType, read: DataType, theirs: PostgresColumn, isKey: boolean): boolean {
  if (ours.kind === 'text' && (hasOwnNotation(read) || (isKey && read.kind === 'integer'))) return true;
  if (KEEP_THEIR_TEXT.includes(theirs.base) || isDecimal(theirs)) return false;
  if (read.kind === 'list') return read.item.kind === 'text' && sameType(ours, read);
  return read.kind === 'text' && ours.kind !== 'null' && !isNested(ours);
}

/** Text is written to these as `{a,b}` or `\x00`, which is not how it is compared with them. */
function hasOwnNotation({ kind }: DataType): boolean {
  return kind === 'list' || kind === 'binary';
}

async function spellingOf(
  engine: Engine,
  db: Postgres,
  { exported, target }: SpellingSides,
  { ours, read, theirs }: { ours: Column; read: Column; theirs: PostgresColumn },
): Promise<Spelling | undefined> {
  const spell = (value: Sql, type: DataType): Sql => toPostgres(value, type, theirs);
  const textsOf = (rows: Sql, { name, type }: Column): Sql =>
    sql`SELECT ${spell(id(name), type)} AS given FROM ${rows}`;
  const type = ours.type.kind === 'list' ? read.type : TEXT;
  const changesNotation = type.kind === 'text' && hasOwnNotation(read.type);
  const all = textsOf(exported.rows, ours);
  const unknown = changesNotation ? all : sql`${all} EXCEPT ${textsOf(target.rows, read)}`;
  const asked = await engine.materialize(
    sql`SELECT DISTINCT given FROM (${unknown}) WHERE NOT contains(given, chr(0))`,
  );
  if ((await engine.count(asked)) === 0) return undefined;

  const parsed = await parseAs(engine, db, theirs, asked);
  const found = present(findColumn(parsed.columns, 'parsed'), 'the parsed values').type;
  const stored =
    found.kind === 'list' && read.type.kind === 'list'
      ? spell(convert(id('parsed'), found, read.type).value, read.type)
      : spell(id('parsed'), found);
  const pairs = await engine.materialize(
    sql`SELECT given, ${stored} AS stored FROM ${parsed.rows} WHERE stored IS NOT NULL AND (${changesNotation} OR stored <> given)`,
  );
  if ((await engine.count(pairs)) === 0) return undefined;
  return { name: read.name, type, spell, read: (text) => fromPostgres(text, type), pairs };
}

/** Each `given` text beside its value as `parsed`. That is null where the type refuses it: a check may yet set the row aside. */
async function parseAs(engine: Engine, db: Postgres, column: PostgresColumn, texts: Sql): Promise<Table> {
  // Without its length or precision, so that a value which would be cut does not pass for the stored one.
  const type = raw(column.unbounded);
  const body = sql`BEGIN RETURN given::${type}; EXCEPTION WHEN OTHERS THEN RETURN NULL; END`;
  await db.query(sql`SAVEPOINT parsing`);
  await db.query(sql`CREATE TEMP TABLE reconcile_given (given text)`);
  await db.query(
    sql`CREATE FUNCTION pg_temp.reconcile_parse(given text) RETURNS ${type} LANGUAGE plpgsql AS ${body.text}`,
  );
  await copyRows(engine, db, sql`pg_temp.reconcile_given`, sql`FROM ${texts}`);
  const parsed = sql`(SELECT given, pg_temp.reconcile_parse(given) AS parsed FROM pg_temp.reconcile_given)`;
  const dump = await withSettings(db, NEUTRAL_INPUT, () => dumpRelation(db, parsed, engine.scratchPath('.tsv')));
  await db.query(sql`ROLLBACK TO parsing`);
  return loadDump(engine, dump, db.name);
}
