import { open, stat } from 'node:fs/promises';
import { InputError } from '../../model/errors';
import type { Engine } from '../../sql/engine';
import { literalPath } from '../../sql/parquet';
import { id, or, sql, type Sql } from '../../sql/sql';
import { cells, checkNames, headerFields, type Lines, NOT_RAGGED, RAGGED } from '../source';
import { findLayout, type Layout } from './csv-layout';
import { tidyCsv } from './csv-tidy';
import { FILE, type FilePiece, groupBy, type LocalFile, nameOf, type ReadFiles } from './file-format';
import { CHUNK_BYTES, plainText } from './plain-text';

interface CsvFile extends LocalFile {
  layout: Layout;
}

const DUCKDB_LINE_BYTES = 2_000_000;
const READS_AT_ONCE = 3;

export const readCsv: ReadFiles = async (engine, files, spec, warn) => {
  const found: CsvFile[] = [];
  for (const packed of files) {
    const file = await plainText(engine, packed, spec.encoding);
    const layout = await findLayout(file, spec, warn);
    // Spark writes a part without rows as an empty file.
    if (layout) found.push({ ...file, layout });
  }
  if (found.length === 0) {
    throw new InputError(`${nameOf(files)} is empty: it has no header line. Check that the export is complete.`);
  }
  const pieces: FilePiece[] = [];
  for (const group of groupBy(found, ({ layout }) => [layout.dialect, layout.header])) {
    const { layout } = group[0];
    const [name, fields] = [nameOf(group), headerFields(layout.header)];
    checkNames(
      fields.map((field) => field.name),
      name,
    );
    const tidy = (): Promise<Sql> => thoroughRows(engine, group, layout);
    const piece = { name, fields, files: group, delimiter: layout.dialect.delimiter };
    pieces.push(
      (await canReadFast(group, layout))
        ? { ...piece, rows: fastRows(group, layout), tidy, lines: await wholeLines(engine, group, layout) }
        : { ...piece, rows: await tidy() },
    );
  }
  return pieces;
};

async function canReadFast(files: readonly CsvFile[], { skip, lineEnd, dialect }: Layout): Promise<boolean> {
  if (dialect.escape !== dialect.quote || dialect.delimiter.length > 1) return false;
  for (const { layout, path } of files) {
    if (!layout.regular || layout.skip !== skip || layout.lineEnd !== lineEnd) return false;
    if (dialect.quote && (await hasSpacedQuotes(path, dialect.quote))) return false;
  }
  return true;
}

/** DuckDB reads the field `"a" "b"` as `a b`, and nothing in its result shows it. So the bytes are searched first. */
async function hasSpacedQuotes(path: string, quote: string): Promise<boolean> {
  const handle = await open(path);
  let next = 0;
  let found = false;
  async function search(): Promise<void> {
    const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    while (!found) {
      // Chunks overlap by one byte, so that a quote at the end of one is seen with the byte after it.
      const { bytesRead } = await handle.read(buffer, 0, CHUNK_BYTES, next++ * (CHUNK_BYTES - 1));
      const bytes = buffer.subarray(0, bytesRead);
      for (let at = bytes.indexOf(`${quote} `); at >= 0; at = bytes.indexOf(`${quote} `, at)) {
        while (bytes[++at] === 0x20);
        if (at === bytes.length || bytes[at] === quote.charCodeAt(0)) found = true;
      }
      if (bytes.length < CHUNK_BYTES) return;
    }
  }
  try {
    await Promise.all(Array.from({ length: READS_AT_ONCE }, search));
    return found;
  } finally {
    await handle.close();
  }
}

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

/**
 * No field is ever read as null, so a null is padding and shows how many fields the line had. With padding on, DuckDB
 * itself fails on a line break inside quotes.
 */
function padded({ skip }: Layout): Sql {
  return sql`skip = ${skip}, null_padding = true, nullstr = ${'\n'}, allow_quoted_nulls = false`;
}

/** Reads the files in place, and fails on anything irregular. */
function fastRows(files: readonly LocalFile[], layout: Layout): Sql {
  const { rows, values, extra } = scan(files, layout, padded(layout));
  const filled = or(values.map((value) => sql`${value} <> ''`));
  return sql`(
    SELECT ${cells(values.map((value) => sql`nullif(${value}, '')`))}, ${NOT_RAGGED}, file_index AS ${FILE} FROM ${rows}
    WHERE CASE WHEN ${extra} IS NULL AND ${values.slice(-1)} IS NOT NULL THEN ${filled}
      WHEN ${filled} OR ${extra} <> '' THEN error('A line is ragged.') ELSE false END)`;
}

/** A character that text seldom holds. A line that does hold it fails to be read whole. */
const NO_DELIMITER = '\x01';

async function wholeLines(engine: Engine, files: readonly LocalFile[], layout: Layout): Promise<Lines> {
  const unsplit = { ...layout, header: ['line'], dialect: { delimiter: NO_DELIMITER, quote: '', escape: '' } };
  const { rows, values, extra } = scan(files, unsplit, padded(layout));
  const sizes = await Promise.all(files.map(({ path }) => stat(path)));
  return {
    ...layout.dialect,
    bytes: sizes.reduce((sum, { size }) => sum + size, 0),
    rows: sql`(SELECT ${values} AS line FROM ${rows}
      WHERE CASE WHEN ${extra} IS NULL THEN ${values} <> '' ELSE error('A line is not whole.') END)`,
    async split(lines) {
      const path = engine.scratchPath();
      await engine.run(sql`COPY (FROM ${lines}) TO ${path} (FORMAT csv, HEADER true, QUOTE '', ESCAPE '')`);
      return fastRows([{ name: nameOf(files), path }], { ...layout, skip: 1 });
    },
  };
}

async function thoroughRows(engine: Engine, files: readonly CsvFile[], layout: Layout): Promise<Sql> {
  const tidied = [];
  for (const file of files) tidied.push(await tidyCsv(engine, file, file.layout));
  const lineBytes = tidied.reduce((most, { longest }) => Math.max(most, 3 * longest + 1), DUCKDB_LINE_BYTES);
  // A parallel reader has to guess where records begin, which line breaks inside quotes can defeat.
  const parallel = !tidied.some(({ multiline }) => multiline);
  const options = sql`skip = 1, parallel = ${parallel}, max_line_size = ${lineBytes}, buffer_size = ${4 * lineBytes}`;
  const { rows, values, extra } = scan(tidied, layout, options);
  return sql`(SELECT ${cells(values)}, decode(unhex(${extra})) AS ${RAGGED}, file_index AS ${FILE} FROM ${rows})`;
}
