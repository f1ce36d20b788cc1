import type { DatasetSpec } from '../../model/dataset';
import { InputError } from '../../model/errors';
import type { Sql } from '../../sql/sql';
import { checkNames, headerFields } from '../source';
import { searchBytes } from './csv-bytes';
import type { CsvLayout } from './csv-format';
import { findLayout } from './csv-layout';
import { escapedNulls } from './csv-records';
import { type CsvFile, fastRows, mayHaveLongLastLine, thoroughRows } from './csv-scan';
import { unwrappedName, withoutWrappers } from './csv-wrapped';
import { type FilePiece, groupBy, describeFiles, type ReadFiles, type Warn } from './file-format';
import type { InputFile } from './input-file';
import { checkRowCount, withoutLastLines } from './last-lines';
import { nullWordDoubt, undecidedNullWords } from './null-words';
import { plainText, withFinalLineEnd } from './plain-text';

export const readCsv: ReadFiles = async (engine, files, spec, warn) => {
  const found: CsvFile[] = [];
  for (const packed of files) {
    const file = await withoutLastLines(engine, await plainText(engine, packed, spec.encoding), spec, warn);
    const layout = await findLayout(file, spec, warn);
    // Spark writes a part without rows as an empty file.
    if (!layout) continue;
    const ended = canReadFast([{ ...file, layout }], layout)
      ? await withFinalLineEnd(engine, file, layout.lineEnd)
      : file;
    found.push({ ...file, path: ended.path, layout: await refineLayout(ended, layout, spec, warn) });
  }
  if (found.length === 0) {
    const lack = spec.header === false ? 'and the option columns does not name any' : 'it has no header line';
    throw new InputError(`${describeFiles(files)} is empty: ${lack}. Check that the export is complete.`);
  }
  const pieces: FilePiece[] = [];
  for (const group of groupBy(found, ({ layout }) => [layout.dialect, layout.header])) {
    const layout = { ...group[0].layout, quoteless: group.every((file) => file.layout.quoteless) };
    const name = describeFiles(group);
    const fields = headerFields(layout.header.map(unwrappedName));
    checkNames(fields, name);
    const tolerantRows = (): Promise<Sql> => thoroughRows(engine, group, spec, warn);
    const piece = {
      name,
      fields,
      files: group,
      delimiter: layout.dialect.delimiter,
      nullsRead: escapedNulls(layout.dialect, spec),
      keepsEmpty: spec['keep-empty'],
    };
    const textColumns = group.flatMap((file) => file.layout.wrappedColumns ?? []);
    const unwrapped = (read: FilePiece): FilePiece =>
      group.some((file) => file.layout.wrapped) ? withoutWrappers(read, textColumns) : read;
    // A file that ends in a count such as "(12 rows)" is counted now. That uses the tolerant reader, because the fast
    // one would fail on a malformed line, and nothing here would retry.
    const counted = group.some(({ statedRows }) => statedRows !== undefined);
    if (!counted && canReadFast(group, layout)) {
      const csv = spec['keep-empty'] ? undefined : { files: group, layout };
      pieces.push(unwrapped({ ...piece, rows: fastRows(group, layout), tolerantRows, csv }));
      continue;
    }
    const rows = await tolerantRows();
    if (counted) await checkRowCount(engine, group, rows);
    pieces.push(unwrapped({ ...piece, rows }));
  }
  return pieces;
};

/**
 * Completes the layout by searching the whole file. Warns of `NULL` and `\N` fields that `null-values` does not cover.
 */
async function refineLayout(file: InputFile, layout: CsvLayout, spec: DatasetSpec, warn: Warn): Promise<CsvLayout> {
  const unlisted = undecidedNullWords(spec);
  // The fast reader takes a quoted empty field for null.
  const emptyText = spec['keep-empty'] && layout.dialect.quote ? [layout.dialect.quote.repeat(2)] : [];
  const { spacedQuotes, quotes, wrapped, words } = await searchBytes(file.path, layout.dialect, [
    ...unlisted,
    ...emptyText,
  ]);
  for (const word of unlisted.filter((each) => words.has(each))) warn(nullWordDoubt(file.name, word));
  const hasEmptyText = emptyText.some((field) => words.has(field));
  const regular = layout.regular && !spacedQuotes && !hasEmptyText && !(await mayHaveLongLastLine(file));
  return { ...layout, regular, quoteless: !quotes, wrapped };
}

function canReadFast(files: readonly CsvFile[], { skip, lineEnd, dialect }: CsvLayout): boolean {
  if (dialect.escape !== dialect.quote || dialect.delimiter.length > 1) return false;
  return files.every(({ layout }) => layout.regular && layout.skip === skip && layout.lineEnd === lineEnd);
}
