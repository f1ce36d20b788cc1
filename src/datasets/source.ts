// The form in which every reader hands over a dataset, before its columns have types. A source consists of pieces, each
// of which is a group of files with the same layout.
import { foldName, quoteNames } from '../model/columns';
import { type DataType, NULL } from '../model/data-type';
import type { Remark } from '../model/doubt';
import { InputError } from '../model/errors';
import type { Table } from '../sql/engine';
import { id, sql, type Sql } from '../sql/sql';
import { noRows, typeSql } from '../sql/types';
import type { InPlace } from './files/csv-format';
import { checkColumnCount } from './limits';

/** A column as a file has it. */
export interface SourceField {
  name: string;
  /** Absent for text whose type is yet to be found. */
  type?: DataType;
  /**
   * The file format marks these values as strings, as JSON does. `"12"` then stays text unless a type is declared or
   * stored.
   */
  quoted?: boolean;
  /** The header has no name for it. It is left out if it has no values either. */
  unnamed?: boolean;
  /** The file says that its times are UTC, although their type has no zone. So `time-zone` does not apply to them. */
  inUtc?: boolean;
}

/**
 * All rows of a piece. A nightly run may parse only the rows whose text has changed since the previous export, and
 * `Piece.rows` then has only those. Both relations here have the same columns as `Piece.rows`.
 */
export interface WholePiece {
  rows: Sql;
  /** A copy of as many of the first rows as a sample needs. */
  firstRows: Sql;
  /**
   * For each field, the most that the rows left out of `Piece.rows` need of its type. For numbers that is their decimal
   * places. For times, 1 means a time of day and 2 also an offset.
   */
  widestForms: readonly number[];
}

/** Files with the same layout, read as one relation. */
export interface Piece {
  /** The name by which messages refer to these files. */
  name: string;
  fields: SourceField[];
  /** Has the column `cellColumn(n)` for each field, and `RAGGED`. Users' names stay out of it, so none can clash. */
  rows: Sql;
  /** The field delimiter, if the files are delimited text. A semicolon hints at decimal commas. */
  delimiter?: string;
  /**
   * The `null-values` that the reader has already turned into null. If a cell of `rows` still has such a text, it is a
   * real value.
   */
  nullsRead?: string[];
  /** Whether a field is absent if no row has a value for it, as in JSON. */
  omitsNulls?: boolean;
  /** Whether its cells distinguish empty text from null. */
  keepsEmpty?: boolean;
  /** Present when `rows` are only some of the files' rows. Types and notations are still chosen for all of them. */
  whole?: WholePiece;
  /** Further columns of `rows`, which typing passes on as they are. Every piece of a source has the same. */
  carried?: Sql[];
  /**
   * Present when `rows` uses a fast reader that fails on an untidy file. It gives the same relation from the slower,
   * tolerant reader.
   */
  tolerantRows?: () => Promise<Sql>;
  /** The CSV files and their layout. Present when `rows` reads those files directly, with nothing added or removed. */
  csv?: InPlace;
}

/** A dataset before the types of its columns are decided. */
export interface Source {
  name: string;
  pieces: Piece[];
  /**
   * The slower reader for untidy files (`Piece.tolerantRows`) may add to these, and to `hiddenRows`, while rows are
   * read.
   */
  warnings: Remark[];
  /** By file, how many rows may have been read as part of one field because they lie between stray quotes. */
  hiddenRows?: Map<string, number>;
  /** Whether scanning the pieces again costs no more than scanning a copy. */
  cheapToRescan: boolean;
  /** An estimate of the dataset's size as text, if there is one. It only chooses the faster way to read it. */
  textBytes?: number;
  /**
   * Opens the dataset again with one piece for each file. It is used if files that were read together turn out to have
   * different formats.
   */
  reopenPerFile?: () => Promise<Source>;
}

/**
 * A column that is null, except for a line that could not be split into its fields. It then has the line's file, number
 * and text as JSON, in the form of `Unread` in model/dataset.ts.
 */
export const RAGGED = id('ragged');
export const NOT_RAGGED = sql`NULL::VARCHAR AS ${RAGGED}`;

export function cellColumn(at: number): Sql {
  return id(`c${at}`);
}

/** The select list that gives these values the column names of a piece. */
export function cells(values: readonly Sql[]): Sql[] {
  return values.map((value, at) => sql`${value} AS ${cellColumn(at)}`);
}

export function typedPiece(name: string, table: Table, ...extra: Sql[]): Piece {
  // The cast turns enums into text and fixed-size arrays into lists. For other types it costs nothing.
  const values = table.columns.map((column) => sql`${id(column.name)}::${typeSql(column.type)}`);
  const rows = sql`(SELECT ${[...cells(values), NOT_RAGGED, ...extra]} FROM ${table.rows})`;
  return { name, fields: table.columns, rows };
}

export function typedSource(name: string, table: Table & { warnings?: Remark[] }): Source {
  return { name, pieces: [typedPiece(name, table)], warnings: table.warnings ?? [], cheapToRescan: true };
}

/** The fields of a header row. A missing name becomes the one that Spark gives. */
export function headerFields(header: readonly string[]): SourceField[] {
  return header.map((name, at) => (name.trim() ? { name: name.trim() } : { name: `_c${at}`, unnamed: true }));
}

/** Refuses too many columns, an empty name, and names that are the same apart from letter case. */
export function checkNames(fields: readonly { name: string }[], dataset: string): void {
  checkColumnCount(fields.length, dataset);
  const seen = new Map<string, number>();
  for (const [at, { name }] of fields.entries()) {
    if (name === '') throw new InputError(`${dataset} has a column or a field without a name. Give it one.`);
    const first = seen.get(foldName(name));
    if (first !== undefined) {
      const where =
        `in columns ${first + 1} and ${at + 1}. ` +
        'Give each column its own name; letter case does not count. If a file has no header, set header: false.';
      // In a file without a header, the name is a value.
      throw new InputError(`${dataset} repeats the column name ${quoteNames([name])}, ${where}`, {
        safeMessage: `${dataset} repeats a column name, ${where}`,
      });
    }
    seen.set(foldName(name), at);
  }
}

/** An empty JSON file or array has no columns of its own, so it is given the expected ones. */
export function withFallbackColumns(source: Source, expected: readonly { name: string }[]): Source {
  if (source.pieces.length > 0 || expected.length === 0) return source;
  const columns = expected.map(({ name }) => ({ name, type: NULL }));
  return typedSource(source.name, { columns, rows: noRows(columns) });
}
