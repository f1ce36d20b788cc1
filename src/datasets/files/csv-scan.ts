import { stat } from 'node:fs/promises';
import type { DatasetSpec } from '../../model/dataset';
import type { Engine } from '../../sql/engine';
import { literalPath } from '../../sql/parquet';
import { and, id, or, sql, type Sql } from '../../sql/sql';
import { cells, type Lines, NOT_RAGGED, RAGGED } from '../source';
import type { Layout } from './csv-layout';
import { tidyCsv, tidyDialect } from './csv-tidy';
import { FILE, type LocalFile, nameOf, type Warn } from './file-format';
import type { CountedFile } from './last-lines';

export interface CsvFile extends CountedFile {
  layout: Layout;
}

const DUCKDB_LINE_BYTES = 2_000_000;

/**
 * Reads one field more than the header has, all as text. DuckDB takes the line end from the first line: told that it
 * is CRLF, it can return no rows at all.
 */
function scan(
  files: readonly LocalFile[],
  { dialect, header }: Layout,
  options: Sql,
): { rows: Sql; values: Sql[]; extra: Sql } {
  const values = header.map((_, at) => id(`f${at}`));
  const extra = id('extra');
  const rows = sql`read_csv([${files.map(({ path }) => literalPath(path))}], auto_detect = false, header = false,
    hive_partitioning = false, compression = 'none',
    delim = ${dialect.delimiter}, quote = ${dialect.quote}, escape = ${dialect.escape},
    columns = {${[...values, extra].map((name) => sql`${name}: 'VARCHAR'`)}}, ${options})`;
  return { rows, values, extra };
}

/** No field is ever read as null, so a null is padding and shows how many fields the line had. */
function padded({ skip }: Layout): Sql {
  return sql`skip = ${skip}, null_padding = true, nullstr = ${'\n'}, allow_quoted_nulls = false`;
}

/** Reads the files in place, and fails on anything irregular. */
export function fastRows(files: readonly LocalFile[], layout: Layout): Sql {
  const { rows, values, extra } = scan(files, layout, padded(layout));
  const filled = or(values.map((value) => sql`${value} <> ''`));
  // Only the thorough way can tell whether such a field has swallowed rows.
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
  return sql`(
    SELECT ${cells(values.map((value) => sql`nullif(${value}, '')`))}, ${NOT_RAGGED}, file_index AS ${FILE} FROM ${rows}
    WHERE CASE ${suspect} WHEN ${extra} IS NULL AND ${values.slice(-1)} IS NOT NULL THEN ${filled}
      WHEN ${filled} OR ${extra} <> '' THEN error('A line is ragged.') ELSE false END)`;
}

/** A character that text seldom holds. A line that does hold it fails to be read whole. */
const NO_DELIMITER = '\x01';

export async function wholeLines(engine: Engine, files: readonly LocalFile[], layout: Layout): Promise<Lines> {
  const unsplit = { ...layout, header: ['line'], dialect: { delimiter: NO_DELIMITER, quote: '', escape: '' } };
  const { rows, values, extra } = scan(files, unsplit, padded(layout));
  const { header, dialect, ownHeader } = layout;
  const spellings = ['', dialect.quote].map((quote) =>
    header.map((name) => quote + name + quote).join(dialect.delimiter),
  );
  const repeats = ownHeader ? sql`${values} IN (${spellings})` : false;
  const sizes = await Promise.all(files.map(({ path }) => stat(path)));
  return {
    ...layout.dialect,
    bytes: sizes.reduce((sum, { size }) => sum + size, 0),
    rows: sql`(SELECT ${values} AS line FROM ${rows}
      WHERE CASE WHEN ${extra} IS NULL AND NOT (${repeats}) THEN ${values} <> '' ELSE error('A line is not whole.') END)`,
    async split(lines) {
      const path = engine.scratchPath();
      await engine.run(sql`COPY (FROM ${lines}) TO ${path} (FORMAT csv, HEADER true, QUOTE '', ESCAPE '')`);
      return fastRows([{ name: nameOf(files), path }], { ...layout, skip: 1 });
    },
  };
}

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
  return sql`(SELECT ${cells(values)}, decode(unhex(${extra})) AS ${RAGGED}, file_index AS ${FILE} FROM ${rows})`;
}
