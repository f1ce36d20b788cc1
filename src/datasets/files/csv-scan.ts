// The two ways in which DuckDB reads CSV. The fast way reads the files directly and fails on anything irregular. The
// thorough way reads tidied copies, in which malformed lines are marked.
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import type { DatasetSpec } from '../../model/dataset';
import type { Engine } from '../../sql/engine';
import { literalPath } from '../../sql/parquet';
import { and, id, or, sql, type Sql } from '../../sql/sql';
import { cells, NOT_RAGGED, RAGGED } from '../source';
import type { CsvLayout } from './csv-format';
import { tidyCsv, tidyDialect } from './csv-tidy';
import { FILE_INDEX, type Warn } from './file-format';
import type { InputFile } from './input-file';
import type { CountedFile } from './last-lines';

export interface CsvFile extends CountedFile {
  layout: CsvLayout;
}

/**
 * A `read_csv` call. `values` name its column for each of the header's fields, and `extra` the one column after them.
 */
interface Scan {
  rows: Sql;
  values: Sql[];
  extra: Sql;
}

const DUCKDB_LINE_BYTES = 2_000_000;
/**
 * DuckDB's default, on which `mayHaveLongLastLine` relies. With a size that is no multiple of the longest line's,
 * `paddedScan` also loses lines in the middle of a file.
 */
export const BUFFER_BYTES = 16 * DUCKDB_LINE_BYTES;

/**
 * Reads every field as text, with one column more than the header has, to catch surplus fields. The line end is left
 * for DuckDB to detect: when it is told to expect CRLF, it can return no rows at all.
 */
function scan(files: readonly InputFile[], { dialect, header }: CsvLayout, options: Sql): Scan {
  const values = header.map((_, at) => id(`f${at}`));
  const extra = id('extra');
  const rows = sql`read_csv([${files.map(({ path }) => literalPath(path))}], auto_detect = false, header = false,
    hive_partitioning = false, compression = 'none',
    delim = ${dialect.delimiter}, quote = ${dialect.quote}, escape = ${dialect.escape},
    columns = {${[...values, extra].map((name) => sql`${name}: 'VARCHAR'`)}}, ${options})`;
  return { rows, values, extra };
}

/** No field is ever read as null, so a null is padding and shows how many fields the line had. */
export function paddedScan(files: readonly InputFile[], layout: CsvLayout): Scan {
  return scan(
    files,
    layout,
    sql`skip = ${layout.skip}, null_padding = true, nullstr = ${'\n'}, allow_quoted_nulls = false,
      buffer_size = ${BUFFER_BYTES}`,
  );
}

/**
 * Whether no line begins near the start of the last buffer in which DuckDB reads the file. The last line may then be
 * longer than a buffer. `paddedScan` fails on such a line anywhere else, but silently drops it at the end of the file.
 */
export async function mayHaveLongLastLine({ path }: InputFile): Promise<boolean> {
  const { size } = await stat(path);
  if (size <= BUFFER_BYTES) return false;
  const start = Math.floor((size - 1) / BUFFER_BYTES) * BUFFER_BYTES;
  const ofLastBuffer = await text(createReadStream(path, { start, end: start + DUCKDB_LINE_BYTES }));
  const hasStartOfLine = /[\r\n][^\r\n]/.test(ofLastBuffer);
  return !hasStartOfLine;
}

/**
 * Reads the files in place, and fails on anything irregular, such as a ragged line (one with the wrong number of
 * fields). The result has a text column for each field, `RAGGED`, which is always null, and `FILE_INDEX`.
 */
export function fastRows(files: readonly InputFile[], layout: CsvLayout): Sql {
  const { rows, values, extra } = paddedScan(files, layout);
  const filled = or(values.map((value) => sql`${value} <> ''`));
  // A field with line breaks may be a stray quote that has swallowed rows. Only the thorough way can tell.
  const { quoteless, lineEnd, dialect } = layout;
  const holdsLines = (value: Sql): Sql =>
    sql`CASE WHEN contains(${value}, ${lineEnd.slice(-1)}) THEN ${values.length === 1} OR contains(${value}, ${dialect.delimiter}) END`;
  const suspects = [
    ...(quoteless ? [] : values.map(holdsLines)),
    ...(layout.ownHeader
      ? [and(values.slice(0, 3).map((value, at) => sql`${value} = ${layout.header[at] ?? ''}`))]
      : []),
  ];
  const suspect = sql`WHEN ${or(suspects)} THEN error('A field holds lines, or the header is repeated.')`;
  const hasAllFields = sql`${extra} IS NULL AND ${values.slice(-1)} IS NOT NULL`;
  // `filled` is a condition and not a result, because only in a condition does DuckDB short-circuit an OR.
  return sql`(
    SELECT ${cells(values.map((value) => sql`nullif(${value}, '')`))}, ${NOT_RAGGED}, file_index AS ${FILE_INDEX} FROM ${rows}
    WHERE CASE ${suspect} WHEN ${hasAllFields} AND ${filled} THEN true
      WHEN ${filled} OR ${extra} <> '' THEN error('A line is ragged.') ELSE false END)`;
}

/** Gives the same columns as `fastRows`. For a malformed line, `RAGGED` holds JSON that says what is wrong with it. */
export async function thoroughRows(
  engine: Engine,
  files: readonly [CsvFile, ...CsvFile[]],
  spec: DatasetSpec,
  warn: Warn,
): Promise<Sql> {
  const [{ layout }] = files;
  const tidied = [];
  for (const file of files) tidied.push(await tidyCsv(engine, file, file.layout, spec, warn));
  const lineBytes = tidied.reduce((most, { longest }) => Math.max(most, 3 * longest + 1), DUCKDB_LINE_BYTES);
  // A parallel reader has to guess where records begin, which line breaks inside quotes can defeat.
  const parallel = !tidied.some(({ multiline }) => multiline);
  const options = sql`skip = 1, parallel = ${parallel}, max_line_size = ${lineBytes}, buffer_size = ${4 * lineBytes},
    allow_quoted_nulls = ${!spec['keep-empty']}`;
  const { rows, values, extra } = scan(tidied, { ...layout, dialect: tidyDialect(layout.dialect) }, options);
  return sql`(SELECT ${cells(values)}, decode(unhex(${extra})) AS ${RAGGED}, file_index AS ${FILE_INDEX} FROM ${rows})`;
}
