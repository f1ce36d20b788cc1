import { findColumn, hasName } from '../model/columns';
import { type Column, TEXT } from '../model/data-type';
import { UNREAD } from '../model/dataset';
import { present } from '../model/errors';
import { targetName } from '../scd2/change-rules';
import { marksDelete } from '../scd2/delete-marker';
import { type Key, namesOf, withoutKeysIn } from '../table/key';
import { retyped } from '../scd2/retype';
import type { Engine, Table } from '../sql/engine';
import { id, sql, type Sql, unionAll } from '../sql/sql';
import { cast, noRows, nullOf } from '../sql/types';
import { ALL_KEYS, type Bucket, bucketOfFile, contains, inBucket, overlaps } from '../table/bucket';
import type { AddFile, Snapshot } from '../delta/actions';
import { readRowVersions } from '../table/read-rows';
import { SCD_COLUMNS, workingName } from '../table/table-columns';
import { readBucketFiles } from './bucket-files';
import type { CheckedBucket, RunState, Shape, StagedPart } from './run-state';

export function shapeOf(state: RunState): Shape {
  return present(state.shape, "the run's columns");
}

/** The columns to mask. One that is new while a sensitive one is missing may be that column, renamed. */
export function sensitiveOf(state: RunState): string[] {
  const { sensitive } = state.job;
  const { missing, added } = shapeOf(state);
  return missing.some((name) => hasName(sensitive, name)) ? [...sensitive, ...added] : sensitive;
}

export function bucketOf({ buckets }: RunState, index: number): Bucket {
  return { index, count: buckets };
}

export function keyOf(state: RunState, columns: readonly Column[] = shapeOf(state).columns): Key {
  return {
    columns: state.job.key.map((name) => present(findColumn(columns, name), `the key column ${name}`)),
    trimmed: state.job.compare.ignoreSpaces ?? false,
  };
}

/** The parts' rows in one bucket, as `columns` and with `UNREAD`. `nameIn` gives a column's name in the parts. */
export async function readStaged(
  engine: Engine,
  table: string,
  parts: readonly (StagedPart | null)[],
  { columns, bucket = ALL_KEYS, nameIn }: { columns: Column[]; bucket?: Bucket; nameIn?: (name: string) => string },
): Promise<Table> {
  const layouts = new Map<string, StagedPart[]>();
  for (const part of parts.map((each) => present(each, 'a staged part'))) {
    const layout = JSON.stringify(part.columns);
    layouts.set(layout, [...(layouts.get(layout) ?? []), part]);
  }
  const queries: Sql[] = [];
  for (const alike of layouts.values()) {
    const files = alike.flatMap((part) => part.files).filter((file) => contains(bucket, file.bucket));
    const rows = await readBucketFiles(engine, table, files);
    const values = columns.map(({ name, type }) => {
      const own = findColumn(alike[0]?.columns ?? [], nameIn?.(name) ?? name);
      return sql`${own ? cast(id('part', own.name), own.type, type) : nullOf(type)} AS ${id(name)}`;
    });
    if (rows) queries.push(sql`SELECT ${values}, ${id(UNREAD)} FROM ${rows} part`);
  }
  return { columns, rows: queries.length > 0 ? unionAll(queries) : noRows([...columns, { name: UNREAD, type: TEXT }]) };
}

/** The export as it was loaded, with `UNREAD`. */
export function readExport(engine: Engine, state: RunState, bucket?: Bucket): Promise<Table> {
  return readStaged(engine, state.job.table, state.source.parts, { columns: shapeOf(state).exported, bucket });
}

/** The job's `target`, under the source's names. */
export async function readTarget(engine: Engine, state: RunState, bucket?: Bucket): Promise<Table> {
  const columns = present(shapeOf(state).target, "the target's columns");
  const nameIn = (name: string): string => targetName(state.job.compare, name);
  const parts = present(state.target, 'the target').parts;
  const { rows } = await readStaged(engine, state.job.table, parts, { columns, bucket, nameIn });
  return { columns, rows: sql`(SELECT ${namesOf(columns)} FROM ${rows})` };
}

/** Whether a row of the export deletes its key. */
export function isDeleteMarker(state: RunState, alias?: string): Sql | undefined {
  return marksDelete(state.job, shapeOf(state).exported, alias);
}

/** The quarantined rows that have a usable key. */
export function withheldRows(quarantine: Sql): Sql {
  return sql`(FROM ${quarantine} WHERE _withheld_nights IS NOT NULL)`;
}

/** One bucket of the export once it is checked: a row for each key that is accepted or marked as deleted. */
export async function readChecked(
  engine: Engine,
  state: RunState,
  { suspects, quarantine }: CheckedBucket,
): Promise<{ table: Table; quarantined?: Sql }> {
  const key = keyOf(state);
  const read = (...files: ({ path: string } | false | undefined)[]): Promise<Sql | undefined> =>
    readBucketFiles(
      engine,
      state.job.table,
      files.filter((file) => !!file),
    );
  const { columns, rows } = await readExport(engine, state, quarantine.bucket);
  const survivors = await read(suspects?.survivors);
  const standing = unionAll(
    [withoutKeysIn(rows, await read(suspects?.keys), key), ...(survivors ? [survivors] : [])].map(
      (part) => sql`SELECT ${namesOf(columns)} FROM ${part}`,
    ),
  );
  const bad = await read(quarantine.rows > 0 && quarantine);
  const quarantined = bad && withheldRows(bad);
  return { table: { columns, rows: withoutKeysIn(standing, quarantined, key) }, quarantined };
}

/** The keys that a data file may hold. A key of a new type may hash elsewhere, unless the type is only wider. */
export function reachOf(state: RunState, file: AddFile): Bucket {
  return shapeOf(state).retyped.some((name) => findColumn(keyOf(state).columns, name)) ? ALL_KEYS : bucketOfFile(file);
}

/** The stored row versions of one bucket, in this run's columns, with the SCD2 columns and `FILE`. */
export async function readStored(
  engine: Engine,
  state: RunState,
  bucket: Bucket,
  snapshot: Snapshot | undefined = state.current,
): Promise<Table> {
  const { columns } = shapeOf(state);
  if (!state.base || !snapshot) {
    return { columns, rows: noRows([...columns, ...SCD_COLUMNS, { name: workingName('file'), type: TEXT }]) };
  }
  const stored = state.base.record.columns;
  const read = async (files: AddFile[]): Promise<Sql> =>
    retyped(
      { columns: stored, rows: await readRowVersions(engine, snapshot, stored, files) },
      columns,
      state.job.source,
    );
  const files = snapshot.files.filter((file) => overlaps(bucket, reachOf(state, file)));
  const shared = files.filter((file) => !contains(bucket, reachOf(state, file)));
  const own = await read(files.filter((file) => contains(bucket, reachOf(state, file))));
  if (shared.length === 0) return { columns, rows: own };
  const share = sql`FROM ${await read(shared)} WHERE ${inBucket(keyOf(state).columns, bucket)}`;
  return { columns, rows: unionAll([sql`FROM ${own}`, share]) };
}
