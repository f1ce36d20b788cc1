import { stat } from 'node:fs/promises';
import type { InPlace } from './csv-format';
import { fastRows, paddedScan } from './csv-scan';
import { describeFiles } from './file-format';
import type { Engine } from '../../sql/engine';
import { sql, type Sql } from '../../sql/sql';

/** The data lines of a CSV dataset, not yet split into fields. */
export interface Lines {
  delimiter: string;
  /** Empty when fields are never quoted. */
  quote: string;
  /** The total size of the files. */
  bytes: number;
  /** A relation with the single column `line`. Empty lines are left out. */
  rows: Sql;
  /**
   * Splits some of these lines into fields, as the CSV reader would. Reading the result fails if a line is malformed.
   */
  split(lines: Sql): Promise<Sql>;
}

/**
 * Used as the delimiter to read each line as one field, since text rarely contains it. A line that does makes the query
 * fail.
 */
const NO_DELIMITER = '\x01';

export async function wholeLines(engine: Engine, { files, layout }: InPlace): Promise<Lines> {
  const unsplit = { ...layout, header: ['line'], dialect: { delimiter: NO_DELIMITER, quote: '', escape: '' } };
  const { rows, values, extra } = paddedScan(files, unsplit);
  const { header, dialect, ownHeader } = layout;
  const headerLines = ['', dialect.quote].map((quote) =>
    header.map((name) => quote + name + quote).join(dialect.delimiter),
  );
  const isRepeatedHeader = ownHeader ? sql`${values} IN (${headerLines})` : false;
  const sizes = await Promise.all(files.map(({ path }) => stat(path)));
  return {
    ...layout.dialect,
    bytes: sizes.reduce((sum, { size }) => sum + size, 0),
    rows: sql`(SELECT ${values} AS line FROM ${rows}
      WHERE CASE WHEN ${extra} IS NULL AND NOT (${isRepeatedHeader}) THEN ${values} <> '' ELSE error('A line is not whole.') END)`,
    async split(lines) {
      const path = engine.scratchPath();
      await engine.run(sql`COPY (FROM ${lines}) TO ${path} (FORMAT csv, HEADER true, QUOTE '', ESCAPE '')`);
      return fastRows([{ name: describeFiles(files), path }], { ...layout, skip: 1 });
    },
  };
}

/** The size of some of `Lines.rows`, without their line ends. */
export async function bytesOfLines(engine: Engine, lines: Sql): Promise<number> {
  const query = sql`SELECT coalesce(sum(strlen(line)), 0)::DOUBLE AS bytes FROM ${lines}`;
  return (await engine.one<{ bytes: number }>(query)).bytes;
}
