// Sorts an export's rows into those whose text is already known and those that are new, in one join of fingerprints
// (hashes of a row's text) and without parsing any value. A piece is a group of files with the same layout.
import type { Column } from '../../model/data-type';
import { EngineError } from '../../model/errors';
import type { Engine } from '../../sql/engine';
import { id, sql, type Sql } from '../../sql/sql';
import { FINGERPRINT_COLUMNS, namesOf } from '../../table';
import { wholeLines } from '../files/csv-lines';
import { cellColumn, cells, NOT_RAGGED, type Piece, RAGGED } from '../source';
import { joinKnown } from './join-known';
import { recordPattern } from './plain-line';
import { fingerprintOfCells, fingerprintOfLine, type RowText, withFingerprint } from './row-text';

/** If a smaller share of the rows is known, matching them costs more than it saves. */
const LEAST_KNOWN_SHARE = 0.7;

/** The fingerprints of the stored rows. */
export interface KnownRows {
  /** One entry for each stored row, with the columns of `key` and `FINGERPRINT_COLUMNS`. */
  entries: Sql;
  /** The number of entries. */
  count: number;
  key: Column[];
}

export interface MatchedRows {
  /** The export's rows that match no entry, in the form of a piece's `rows`. */
  newRows: Sql;
  /** The keys of the entries that no row matches. Those rows have changed or are gone. */
  unmatchedKeys: Sql;
  /**
   * The rows that match an entry, in the form of a piece's `rows`, and with that entry's key as `matchedKey`. Only the
   * cells that the fingerprint leaves out are filled in.
   */
  knownRows: Sql;
}

/** The column of `knownRows` for the key's column at this index. */
export const matchedKey = (at: number): Sql => id(`key${at}`);

const FINGERPRINT = [FINGERPRINT_COLUMNS[0].name, FINGERPRINT_COLUMNS[1].name] as const;

/** A way to scan the export. `content` is all that must be kept of a new row, and `restore` makes cells of it again. */
interface Scan {
  rows: Sql;
  fingerprint: Sql;
  content: Sql;
  restore(contents: Sql): Promise<Sql>;
}

function scanCells(piece: Piece, text: RowText): Scan {
  const values = piece.fields.map((_, at) => cellColumn(at));
  const restored = cells(values.map((_, at) => sql`content[${at + 1}]`));
  return {
    rows: piece.rows,
    fingerprint: fingerprintOfCells(text, piece, 'look-up'),
    content: sql`[${[...values, RAGGED]}]`,
    restore: async (contents) => sql`(SELECT ${restored}, content[-1] AS ${RAGGED} FROM ${contents})`,
  };
}

async function scanOf(engine: Engine, piece: Piece, text: RowText): Promise<Scan> {
  if (text.kind === 'cells' || !piece.csv || text.quoting?.spellsMostLines === false) return scanCells(piece, text);
  const lines = await wholeLines(engine, piece.csv);
  // A known line is a whole record. If each new line is one too, no line can be the middle of a quoted field.
  const wholeRecord = sql`CASE WHEN regexp_full_match(line, ${recordPattern(lines)}) THEN line
    ELSE error('A line is not a whole record.') END`;
  return {
    rows: lines.rows,
    fingerprint: fingerprintOfLine(text, id('line')),
    content: text.quoting ? wholeRecord : id('line'),
    restore: (contents) => lines.split(contents),
  };
}

async function isMostlyKnown(engine: Engine, sample: Sql, fingerprint: Sql, known: KnownRows): Promise<boolean> {
  // Half of a fingerprint is enough for an estimate.
  const [half] = FINGERPRINT;
  const sampled = await engine.materialize(sql`SELECT ${id(half)} FROM ${withFingerprint(sample, fingerprint)}`);
  const found = await engine.count(
    sql`(FROM ${known.entries} known SEMI JOIN ${sampled} exported USING (${id(half)}))`,
  );
  return found >= LEAST_KNOWN_SHARE * (await engine.count(sampled));
}

/**
 * Estimates whether enough rows are known for `matchRows` to save time. The estimate never affects a result.
 * `firstRows` has the piece's first rows.
 */
export async function isWorthMatching(
  engine: Engine,
  { piece, text, firstRows }: { piece: Piece; text: RowText; firstRows: Sql },
  known: KnownRows,
): Promise<boolean> {
  if (await isMostlyKnown(engine, firstRows, fingerprintOfCells(text, piece, 'look-up'), known)) return true;
  // An export may list the rows that changed last at its top.
  const { rows, fingerprint } = await scanOf(engine, piece, text);
  // DuckDB's own sampling is either different each time or limited to one thread.
  const onePercent = sql`(FROM ${rows} WHERE hash(*COLUMNS(*)) % 100 = 0)`;
  return isMostlyKnown(engine, onePercent, fingerprint, known);
}

/**
 * Sorts the piece's rows by whether their fingerprint is known. Undefined if the export has a known row twice, since
 * only parsing every row can tell how often.
 */
export async function matchRows(
  engine: Engine,
  piece: Piece,
  text: RowText,
  known: KnownRows,
): Promise<MatchedRows | undefined> {
  try {
    return await matchScan(engine, await scanOf(engine, piece, text), { piece, text }, known);
  } catch (error) {
    const mayHaveOddQuote = text.kind === 'lines' && text.quoting?.spellsMostLines && piece.csv;
    if (!mayHaveOddQuote || engine.signal?.aborted || !(error instanceof EngineError) || error.transient) throw error;
    return matchScan(engine, scanCells(piece, text), { piece, text }, known);
  }
}

async function matchScan(
  engine: Engine,
  scan: Scan,
  { piece, text }: { piece: Piece; text: RowText },
  known: KnownRows,
): Promise<MatchedRows | undefined> {
  const indexes = [...piece.fields.keys()];
  const leftOut = text.kind === 'cells' ? indexes.filter((at) => !text.hashed.includes(at)) : [];
  // The key's columns are renamed, since a user's column may be called `line` or `c1` too.
  const renamedKey = known.key.map(({ name }, at) => sql`${id(name)} AS ${matchedKey(at)}`);
  const entries = sql`(SELECT ${renamedKey}, ${namesOf(FINGERPRINT_COLUMNS)} FROM ${known.entries})`;
  const joined = await joinKnown(engine, {
    exported: withFingerprint(scan.rows, scan.fingerprint),
    known: entries,
    identity: FINGERPRINT,
    keep: ({ isNew, isUnmatched }) => [
      sql`CASE WHEN ${isNew} THEN ${scan.content} END AS content`,
      ...known.key.map(
        (_, at) =>
          sql`CASE WHEN ${leftOut.length > 0 || isUnmatched} THEN known.${matchedKey(at)} END AS ${matchedKey(at)}`,
      ),
      ...leftOut.map((at) => sql`exported.${cellColumn(at)}`),
    ],
    typed: known.key,
  });
  if ((await engine.count(joined.matched)) + (await engine.count(joined.unmatched)) !== known.count) return undefined;

  const keyNames = known.key.map(({ name }, at) => sql`${matchedKey(at)} AS ${id(name)}`);
  const knownCells = cells(indexes.map((at) => (leftOut.includes(at) ? cellColumn(at) : sql`NULL::VARCHAR`)));
  return {
    newRows: await scan.restore(await engine.materialize(sql`SELECT content FROM ${joined.new}`)),
    unmatchedKeys: sql`(SELECT ${keyNames} FROM ${joined.unmatched})`,
    knownRows: sql`(SELECT ${knownCells}, ${NOT_RAGGED}, ${known.key.map((_, at) => matchedKey(at))}
      FROM ${joined.matched})`,
  };
}
