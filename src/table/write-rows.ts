import type { AddFile, CdcFile } from '../delta/actions';
import { renameFields } from '../delta/column-mapping';
import { writeDataFiles } from '../delta/write';
import type { Engine } from '../sql/engine';
import { id, sql, type Sql } from '../sql/sql';
import { type Bucket, bucketTags } from './bucket';
import { SCD_COLUMNS, storedType, type TableColumn } from './table-columns';

export const FEED_FOLDER = '_change_data';

export type Partition = 'current' | 'closed';

/** Where one bucket's rows go. */
export interface Destination {
  table: string;
  columns: readonly TableColumn[];
  statsColumns: string[];
  bucket: Bucket;
}

const SCD_NAMES = SCD_COLUMNS.map(({ name }) => name);

function stored({ columns }: Destination, rows: Sql, ...more: string[]): Sql {
  const own = columns.map(
    (column) => sql`${renameFields(id(column.name), column.type, storedType(column))} AS ${id(column.stored)}`,
  );
  return sql`SELECT ${own}, ${[...SCD_NAMES, ...more].map((name) => id(name))} FROM ${rows}`;
}

function placeOf(partition: Partition): { prefix: string; partitionValues: AddFile['partitionValues'] } {
  const isCurrent = String(partition === 'current');
  return { prefix: `_is_current=${isCurrent}`, partitionValues: { _is_current: isCurrent } };
}

/** `rows` has the user's columns, under the user's names, and the SCD2 columns. */
export function writeRowVersions(engine: Engine, to: Destination, partition: Partition, rows: Sql): Promise<AddFile[]> {
  return writeDataFiles(engine, to.table, stored(to, rows), {
    ...placeOf(partition),
    tags: bucketTags(to.bucket),
    statsColumns: to.statsColumns,
  });
}

/** `rows` has `_change_type` too. */
export async function writeFeed(engine: Engine, to: Destination, partition: Partition, rows: Sql): Promise<CdcFile[]> {
  const { prefix, partitionValues } = placeOf(partition);
  const options = { prefix: `${FEED_FOLDER}/${prefix}`, partitionValues, statsColumns: [] };
  const files = await writeDataFiles(engine, to.table, stored(to, rows, '_change_type'), options);
  return files.map(({ path, size }) => ({ path, partitionValues, size, dataChange: false }));
}
