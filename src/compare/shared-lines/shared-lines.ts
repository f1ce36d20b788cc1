// Two exports of one table mostly have the same lines, and joining lines costs far less than parsing them. So a line
// that both files have is set aside, if a pattern shows that it could not change a column's type. This file is the
// only way into its folder, and the result must be that of parsing every line.
import { isDeepStrictEqual } from 'node:util';
import type { Both, Opened, OpenTable } from '../../datasets/open';
import type { CompareRules } from '../../model/compare-rules';
import { EngineError, InputError } from '../../model/errors';
import type { Engine, Table } from '../../sql/engine';
import { id, sql, type Sql } from '../../sql/sql';
import { provablyUnique } from '../../sql/unique-integers';
import { bindKey } from '../key';
import { wholeLines } from './lines';
import { type Side, sift, type Sifted } from './sift';

export interface SiftSizes {
  /** Smaller files are parsed sooner than they are sifted. */
  leastBytes: number;
  /** The first lines of each file, which give the guess at the types. */
  headLines: number;
}

const SIZES: SiftSizes = { leastBytes: 32e6, headLines: 10_000 };
/** A pattern for more columns could outgrow RE2's fast matcher. */
const MOST_COLUMNS = 250;
/** None of these can be part of a number or a time. */
const DELIMITERS = [',', ';', '\t', '|'];

/**
 * The rows that are left, and how many identical pairs were set aside. Undefined where that does not pay or does not
 * hold, and on any fault, which reading the whole files will name properly.
 */
export async function withoutSharedLines(
  engine: Engine,
  pair: Both<Opened>,
  { key, rules, sizes = SIZES }: { key: readonly string[]; rules: CompareRules; sizes?: SiftSizes },
): Promise<{ tables: Both<OpenTable>; identical: number } | undefined> {
  if (key.length === 0 || !readAlike(pair)) return undefined;
  const sifted = await siftFiles(engine, pair, key, sizes).catch((error: unknown) => {
    if (error instanceof InputError || error instanceof EngineError) return undefined;
    throw error;
  });
  if (!sifted || !(await keysStandAlone(engine, sifted, rules))) return undefined;
  return { tables: sifted.tables, identical: await engine.count(sifted.shared.rows) };
}

function readAlike(pair: Both<Opened>): boolean {
  const [first, second] = pair.map(({ source: { pieces }, spec: { path, ...options } }) => [
    options,
    pieces.map(({ fields, csv }) => [fields, csv?.layout.dialect]),
  ]);
  return isDeepStrictEqual(first, second);
}

async function siftFiles(
  engine: Engine,
  pair: Both<Opened>,
  key: readonly string[],
  sizes: SiftSizes,
): Promise<Sifted | undefined> {
  const base = await sideOf(engine, pair[0], sizes);
  const other = base && (await sideOf(engine, pair[1], sizes));
  return other && sift(engine, [base, other], key);
}

async function sideOf(engine: Engine, opened: Opened, sizes: SiftSizes): Promise<Side | undefined> {
  const [{ csv, fields = [] } = {}, another] = opened.source.pieces;
  if (!csv || another || opened.spec.where !== undefined || fields.length > MOST_COLUMNS) return undefined;
  const lines = await wholeLines(engine, csv);
  if (lines.bytes < sizes.leastBytes || !DELIMITERS.includes(lines.delimiter)) return undefined;
  return { ...opened, lines, head: await engine.materialize(sql`FROM ${lines.rows} LIMIT ${sizes.headLines}`) };
}

/** Whether each shared line is the only row of its key on both sides. Keys that share a hash by chance say no. */
async function keysStandAlone(engine: Engine, { shared, tables }: Sifted, rules: CompareRules): Promise<boolean> {
  const forms = shared.columns.map((column) => bindKey(column, column, rules).base(id(column.name)));
  const serial = shared.columns.length === 1 && shared.columns[0]?.type.kind === 'integer';
  const keysOf = ({ rows }: Table): Sql => sql`SELECT ${serial ? forms : sql`hash(${forms})`} AS k FROM ${rows}`;
  const all = sql`(${keysOf(shared)} UNION ALL (${keysOf(tables[0])} UNION ${keysOf(tables[1])}))`;
  if (serial && (await provablyUnique(engine, all, sql`k`))) return true;
  return (await engine.count(sql`(SELECT k FROM ${all} GROUP BY k HAVING count(*) > 1)`)) === 0;
}
