// Reads the rows of a Parquet or Delta export from its own files, for a run that has staged no copy of them.
import type { BorrowedFromExport, BorrowedRows } from '../datasets/borrowed-rows';
import { assertUnchanged } from '../datasets/files/find';
import { withPinned } from '../datasets/pin';
import { cellColumn } from '../datasets/source';
import { resolveDataset } from '../jobs/resolve';
import { sameName } from '../model/columns';
import type { Column } from '../model/data-type';
import { UNREAD } from '../model/dataset';
import { present } from '../model/errors';
import type { Engine } from '../sql/engine';
import { withoutNegativeZero } from '../sql/negative-zero';
import { id, sql, type Sql } from '../sql/sql';
import { cast } from '../sql/types';
import type { PlannedRun } from './run-state';

/**
 * The rows have `columns`, and `UNREAD` (why a row could not be parsed), which is null because the load has shown that
 * every value fits its type. The files are scanned only later, so whoever uses the rows must call
 * `assertExportUnchanged` afterwards.
 */
export function readExportInPlace(
  engine: Engine,
  { job, request }: PlannedRun,
  borrowed: BorrowedFromExport,
  columns: readonly Column[],
): Promise<Sql> {
  const spec = resolveDataset(job, job.source, request.source);
  return withPinned(engine, { spec, pin: borrowed.pin }, async ({ pieces }) => {
    const { fields, rows } = present(pieces[0], "the export's files");
    const values = columns.map(({ name, type }) => {
      const at = borrowed.columns.findIndex((column) => sameName(column.name, name));
      const inFile = present(fields[at]?.type, `the export's column ${name}`);
      const asLoaded = present(borrowed.columns[at], `the loaded column ${name}`).type;
      const value = cast(cast(cellColumn(at), inFile, asLoaded), asLoaded, type);
      return sql`${withoutNegativeZero(value, { name, type }, job.key)} AS ${id(name)}`;
    });
    return sql`SELECT ${values}, NULL::VARCHAR AS ${id(UNREAD)} FROM ${rows}`;
  });
}

/** Throws if the run reads its export in place, and the export is no longer the one that it loaded. */
export async function assertExportUnchanged(borrowed: BorrowedRows | undefined): Promise<void> {
  if (borrowed?.kind === 'export') await assertUnchanged(borrowed.pin.files);
}
