// A shortcut for comparing large CSV files. Two exports of one table mostly have the same lines, and joining lines
// costs far less than parsing them. So a line that both files have is skipped, provided that a pattern shows that it
// could not change a column's type. The result must be the same as if every line had been parsed.
import { isDeepStrictEqual } from 'node:util';
import type { Both, Opened, OpenTable } from '../datasets/open';
import type { CompareRules } from '../model/compare-rules';
import { EngineError, InputError } from '../model/errors';
import type { Engine, Table } from '../sql/engine';
import { id, sql, type Sql } from '../sql/sql';
import { provablyUnique } from '../sql/unique-integers';
import { bindKey } from './key';
import { bytesOfLines, wholeLines } from '../datasets/files/csv-lines';
import { type CsvSide, skipSharedLines, type RemainingRows } from '../datasets/unchanged/match-lines';

export interface SharedLineThresholds {
  /** For smaller files, parsing every line is faster than the shortcut. */
  leastBytes: number;
  /** How many lines at the start of each file are used to guess the types. */
  headLines: number;
  /** Those lines are parsed twice. If they are more than this share of a file, the shortcut saves nothing. */
  mostHeadShare: number;
}

const SIZES: SharedLineThresholds = { leastBytes: 32e6, headLines: 10_000, mostHeadShare: 1 / 8 };
/** With more columns, the pattern for a line could become too large for RE2's fast matcher. */
const MOST_COLUMNS = 250;
/** The supported delimiters. None of them can be part of a number or a time in a line that is skipped. */
const DELIMITERS = [',', ';', '\t', '|'];

/**
 * Returns the rows that remain, and the number of identical pairs that were skipped. Returns undefined if the shortcut
 * would be slower or unsafe, and also on an error in the input. The caller then reads the whole files, which reports
 * such an error properly.
 */
export async function withoutSharedLines(
  engine: Engine,
  pair: Both<Opened>,
  { key, rules, sizes = SIZES }: { key: readonly string[]; rules: CompareRules; sizes?: SharedLineThresholds },
): Promise<{ tables: Both<OpenTable>; identical: number } | undefined> {
  if (key.length === 0 || !readAlike(pair)) return undefined;
  const reduced = await skipSharedLinesOfFiles(engine, pair, key, sizes).catch((error: unknown) => {
    if (error instanceof InputError || error instanceof EngineError) return undefined;
    throw error;
  });
  if (!reduced || !(await skippedKeysAreUnique(engine, reduced, rules))) return undefined;
  // `shared` has the key columns of each skipped line.
  return { tables: reduced.tables, identical: await engine.count(reduced.shared.rows) };
}

/** Whether both sides have the same options, fields and CSV dialect, so that equal lines mean equal rows. */
function readAlike(pair: Both<Opened>): boolean {
  const [first, second] = pair.map(({ source: { pieces }, spec: { path, ...options } }) => [
    options,
    pieces.map(({ fields, csv }) => [fields, csv?.layout.dialect]),
  ]);
  return isDeepStrictEqual(first, second);
}

async function skipSharedLinesOfFiles(
  engine: Engine,
  pair: Both<Opened>,
  key: readonly string[],
  sizes: SharedLineThresholds,
): Promise<RemainingRows | undefined> {
  const base = await sideOf(engine, pair[0], sizes);
  const other = base && (await sideOf(engine, pair[1], sizes));
  return other && skipSharedLines(engine, [base, other], key);
}

/**
 * Undefined unless the dataset is large, unfiltered CSV with a supported delimiter and not too many columns. It must
 * also be a single piece, which is a set of files with the same layout.
 */
async function sideOf(engine: Engine, opened: Opened, sizes: SharedLineThresholds): Promise<CsvSide | undefined> {
  const [{ csv, fields = [] } = {}, another] = opened.source.pieces;
  if (!csv || another || opened.spec.where !== undefined || fields.length > MOST_COLUMNS) return undefined;
  // An expression may fail for a shared line, or give it the key of another one.
  if (opened.spec.derive) return undefined;
  // No pattern can tell whether the clocks skip a time, so every line must be parsed.
  if (opened.spec['time-zone'] !== undefined) return undefined;
  const lines = await wholeLines(engine, csv);
  if (lines.bytes < sizes.leastBytes || !DELIMITERS.includes(lines.delimiter)) return undefined;
  const head = await engine.materialize(sql`FROM ${lines.rows} LIMIT ${sizes.headLines}`);
  return (await bytesOfLines(engine, head)) <= sizes.mostHeadShare * lines.bytes
    ? { ...opened, lines, head }
    : undefined;
}

/**
 * Whether each skipped line is the only row with its key on both sides. A hash collision gives false, which is safe.
 */
async function skippedKeysAreUnique(
  engine: Engine,
  { shared, tables }: RemainingRows,
  rules: CompareRules,
): Promise<boolean> {
  const forms = shared.columns.map((column) => bindKey(column, column, rules).base(id(column.name)));
  const hasIntegerKey = shared.columns.length === 1 && shared.columns[0]?.type.kind === 'integer';
  const keysOf = ({ rows }: Table): Sql => sql`SELECT ${hasIntegerKey ? forms : sql`hash(${forms})`} AS k FROM ${rows}`;
  const all = sql`(${keysOf(shared)} UNION ALL (${keysOf(tables[0])} UNION ${keysOf(tables[1])}))`;
  if (hasIntegerKey && (await provablyUnique(engine, all, sql`k`))) return true;
  return (await engine.count(sql`(SELECT k FROM ${all} GROUP BY k HAVING count(*) > 1)`)) === 0;
}
