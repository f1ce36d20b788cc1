import { InputError } from '../../model/errors';
import type { Sql } from '../../sql/sql';
import { checkNames, headerFields } from '../source';
import { findLayout, type Layout } from './csv-layout';
import { type CsvFile, fastRows, thoroughRows, wholeLines } from './csv-scan';
import { type FilePiece, groupBy, nameOf, type ReadFiles } from './file-format';
import { plainText } from './plain-text';
import { hasSpacedQuotes } from './spaced-quotes';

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
