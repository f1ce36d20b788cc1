// Reads row versions from a job's table. Files are skipped by their statistics on `_from_version` and `_to_version`.
import type { AddFile, Snapshot } from '../delta/actions';
import { renameFields } from '../delta/column-mapping';
import { scanSnapshot } from '../delta/scan';
import { columnFinder, findColumn } from '../model/columns';
import { type Column, sameType, typeName } from '../model/data-type';
import { InputError, present } from '../model/errors';
import type { Engine, Table } from '../sql/engine';
import { unsignedZero } from '../sql/negative-zero';
import { id, sql, type Sql } from '../sql/sql';
import type { JobTable } from './job-table';
import { namesOf } from './key';
import { SCD_COLUMNS, storedType, type TableColumn, workingName } from './table-columns';
import type { VersionRecord } from './version-record';

/** The column with the path of the data file that a row is in. */
export const FILE_COLUMN = id(workingName('file'));
/** The column with the row's position in its data file. */
export const POSITION_COLUMN = id(workingName('position'));

export function isCurrentFile(file: AddFile): boolean {
  return file.partitionValues._is_current === 'true';
}

export function currentBytes({ snapshot }: JobTable): number {
  return snapshot.files.filter(isCurrentFile).reduce((sum, { size }) => sum + size, 0);
}

/**
 * The row versions in these files, under the user's names, with the SCD2 columns, `FILE_COLUMN` and, if asked for,
 * `POSITION_COLUMN`.
 */
export async function readRowVersions(
  engine: Engine,
  snapshot: Snapshot,
  columns: readonly TableColumn[],
  files: readonly AddFile[],
  { positions = false } = {},
): Promise<Sql> {
  const scan = await scanSnapshot(engine, snapshot, {
    files: [...files],
    fileColumn: workingName('file'),
    positionColumn: positions ? workingName('position') : undefined,
  });
  const findField = columnFinder(scan.columns);
  const lost = columns.find((column) => {
    const field = findField(column.stored);
    return !field || !sameType(field.type, storedType(column));
  });
  if (lost) {
    throw new InputError(
      `${snapshot.table} no longer has the column "${lost.stored}" as ${typeName(storedType(lost))}. ` +
        'Another engine has changed its schema: undo that there.',
    );
  }
  const named = columns.map((column) => {
    const value = renameFields(id(column.stored), storedType(column), column.type);
    // A -0.0 that an earlier release stored would give its sign to the zeros of new rows that are written with it.
    return sql`${unsignedZero(value, column.type)} AS ${id(column.name)}`;
  });
  const place = positions ? [FILE_COLUMN, POSITION_COLUMN] : [FILE_COLUMN];
  return sql`(SELECT ${named}, ${SCD_COLUMNS.map(({ name }) => id(name))}, ${place} FROM ${scan.rows})`;
}

/** SQL for whether a row version was current at this version of the table. */
export function isAliveAt(version: number): Sql {
  return sql`(_from_version <= ${version} AND coalesce(_to_version > ${version}, true))`;
}

function statsOf(file: AddFile): Partial<Record<string, Record<string, unknown>>> {
  return JSON.parse(file.stats ?? '{}') as Partial<Record<string, Record<string, unknown>>>;
}

/** Whether the file's statistics allow that it holds a row version that was current at `version`. */
function mayBeAliveAt(file: AddFile, version: number): boolean {
  const { minValues, maxValues } = statsOf(file);
  if (Number(minValues?._from_version) > version) return false;
  return isCurrentFile(file) || !(Number(maxValues?._to_version ?? Infinity) <= version);
}

/** Reads every file that may hold a row version that began or ended after `version`. The caller filters the rows. */
export function readChangedAfter(engine: Engine, { snapshot, latest }: JobTable, version: number): Promise<Sql> {
  const files = snapshot.files.filter((file) => {
    const { maxValues } = statsOf(file);
    return !(Number(maxValues?.[isCurrentFile(file) ? '_from_version' : '_to_version'] ?? Infinity) <= version);
  });
  return readRowVersions(engine, snapshot, latest.columns, files);
}

/** Reads every file that may hold a row version that was current at `version` or later. The caller filters the rows. */
export function readCurrentSince(engine: Engine, { snapshot, latest }: JobTable, version: number): Promise<Sql> {
  const files = snapshot.files.filter(
    (file) => isCurrentFile(file) || !(Number(statsOf(file).maxValues?._to_version ?? Infinity) <= version),
  );
  return readRowVersions(engine, snapshot, latest.columns, files);
}

/** The columns that the table had at a version, in the types that it has now. */
export function columnsAt(table: JobTable, record: VersionRecord): Column[] {
  return record.columns.map(({ name }) => ({
    name,
    type: present(findColumn(table.latest.columns, name), `the column ${name}`).type,
  }));
}

/** The row versions that were current at a version. They follow from the SCD2 columns alone, so a vacuum loses none. */
export async function readAliveAt(engine: Engine, { snapshot, latest }: JobTable, version: number): Promise<Sql> {
  const files = snapshot.files.filter((file) => mayBeAliveAt(file, version));
  return sql`(FROM ${await readRowVersions(engine, snapshot, latest.columns, files)} WHERE ${isAliveAt(version)})`;
}

export async function readSnapshotRows(engine: Engine, table: JobTable, record: VersionRecord): Promise<Table> {
  const columns = columnsAt(table, record);
  return { columns, rows: sql`(SELECT ${namesOf(columns)} FROM ${await readAliveAt(engine, table, record.version)})` };
}

/**
 * The rows that were current at a version, and the rows that it deleted. `began` gives SQL for whether a current row
 * was written by that version.
 */
export async function readVersion(
  engine: Engine,
  { snapshot, latest: { columns } }: JobTable,
  version: number,
): Promise<{ current: Table; deleted: Table; began(alias: string): Sql }> {
  const files = snapshot.files.filter((file) => mayBeAliveAt(file, version) || mayBeAliveAt(file, version - 1));
  const rows = await readRowVersions(engine, snapshot, columns, files);
  return {
    current: { columns, rows: sql`(FROM ${rows} WHERE ${isAliveAt(version)})` },
    deleted: { columns, rows: sql`(FROM ${rows} WHERE _is_deleted AND _to_version = ${version})` },
    began: (alias) => sql`${id(alias, '_from_version')} = ${version}`,
  };
}
