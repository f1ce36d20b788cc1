import type { Table as ArrowTable } from 'apache-arrow';
import { type Column, type DataType, isNested } from '../model/data-type';
import { type DatasetSpec, UNREAD, type Unread } from '../model/dataset';
import { InputError, present } from '../model/errors';
import { plural } from '../model/text';
import type { Engine, Table } from '../sql/engine';
import { readParquet, STAGING_OPTIONS } from '../sql/parquet';
import { id, sql, type Sql } from '../sql/sql';
import { resolveLocation } from '../storage/location';
import type { DatasetKind } from './kind';
import { objectsPiece } from './objects';
import { pinDataset, withPinned } from './pin';
import { orColumnsOf, type Source, typedSource } from './source';
import { type Request, settle, type Settled } from './typing/settle';

export { pinDataset };

/** A path, glob, folder or URL; the same with options; an Arrow table; or rows as objects. */
export type DatasetInput = string | DatasetSpec | ArrowTable | readonly object[];

export interface OpenTable extends Table {
  /** The columns whose type was found from their text. */
  inferred: string[];
  warnings: string[];
}

interface Opened {
  source: Source;
  spec: DatasetSpec;
}

async function inMemory(engine: Engine, input: ArrowTable | object[]): Promise<Source> {
  if (Array.isArray(input)) {
    const name = 'the array of rows';
    const piece = await objectsPiece(engine, input, name);
    return { name, pieces: piece ? [piece] : [], warnings: [], cheap: false };
  }
  const name = 'the Arrow table';
  return typedSource(name, await (await import('./arrow/from-arrow.js')).fromArrow(engine, input, name));
}

async function withInput<T>(
  engine: Engine,
  input: DatasetInput,
  kinds: readonly DatasetKind[] | undefined,
  work: (opened: Opened) => Promise<T>,
): Promise<T> {
  if (Array.isArray(input) || (typeof input === 'object' && 'batches' in input)) {
    const source = await inMemory(engine, input as ArrowTable | object[]);
    return work({ source, spec: { path: source.name } });
  }
  const given = typeof input === 'string' ? { path: input } : (input as DatasetSpec);
  const spec = { ...given, path: resolveLocation(process.cwd(), given.path) };
  return withPinned(engine, { spec, pin: await pinDataset(spec, kinds), kinds }, (source) => work({ source, spec }));
}

/** DuckDB writes 128-bit integers as floats and intervals in milliseconds, and either may lie within a nested type. */
function survivesParquet(type: DataType): boolean {
  return !isNested(type) && type.kind !== 'interval' && !(type.kind === 'integer' && type.bits === 128);
}

function requestFor(engine: Engine, { source, spec }: Opened): Request<Sql> {
  const path = engine.scratchPath('.parquet');
  async function copyOf(query: Sql, columns: Column[]): Promise<Sql> {
    if (!columns.every(({ type }) => survivesParquet(type))) return engine.materialize(query);
    // A file is as fast as a table, and leaves the memory to the join.
    await engine.run(sql`COPY (${query}) TO ${path} (${STAGING_OPTIONS})`);
    return readParquet([path]);
  }
  async function keep(query: Sql, columns: Column[]): Promise<{ kept: Sql; rows: Sql }> {
    const rows = source.cheap ? sql`(${query})` : await copyOf(query, columns);
    return { kept: rows, rows };
  }
  return { source, spec, keep };
}

/** Throws for the first of the `rows` that has something in UNREAD. `name` is the dataset's, for the message. */
export async function refuseUnread(engine: Engine, name: string, rows: Sql): Promise<void> {
  const { count, first } = await engine.one<{ count: string; first: string | null }>(sql`
    SELECT count(*) AS "count", arg_min(u, (coalesce((u ->> '$.ragged.line')::BIGINT, 0), u)) AS "first"
    FROM (SELECT ${id(UNREAD)} AS u FROM ${rows}) WHERE u IS NOT NULL`);
  if (first === null) return;
  const { ragged, misfits: [misfit] = [] } = JSON.parse(first) as Unread;
  const others = Number(count) > 1 ? ` ${plural(Number(count), 'row')} in all cannot be read.` : '';
  const safeMessage = `${ragged?.file ?? name}: ${ragged?.message ?? misfit?.message}${others}`;
  const text = ragged?.text ?? misfit?.value ?? '';
  const shown = JSON.stringify(text.length > 200 ? `${text.slice(0, 200)}…` : text);
  throw new InputError(`${safeMessage}\nThe ${ragged ? 'line' : 'value'} is ${shown}.`, { safeMessage });
}

/** The table without UNREAD, provided that every row was read whole. */
async function wholeTable(engine: Engine, name: string, settled: Settled<Sql> | undefined): Promise<OpenTable> {
  const { columns, kept, inferred, warnings } = present(settled, 'an opened dataset');
  await refuseUnread(engine, name, kept);
  return { columns, rows: sql`(SELECT * EXCLUDE (${id(UNREAD)}) FROM ${kept})`, inferred, warnings };
}

/**
 * Opens a dataset as typed rows. A ragged line or a value that does not fit its declared type is an `InputError`,
 * unless `keepUnread` is set: then `rows` has the column UNREAD besides `columns`.
 */
export function openDataset(
  engine: Engine,
  input: DatasetInput,
  options: { kinds?: readonly DatasetKind[]; keepUnread?: boolean } = {},
): Promise<OpenTable> {
  return withInput(engine, input, options.kinds, async (opened) => {
    const [settled] = await settle(engine, [requestFor(engine, opened)]);
    if (!options.keepUnread || !settled) return wholeTable(engine, opened.source.name, settled);
    return { columns: settled.columns, rows: settled.kept, inferred: settled.inferred, warnings: settled.warnings };
  });
}

/** Opens two datasets whose columns of text get the same types. `map` gives `b`'s name for a column of `a`. */
export function openTogether(
  engine: Engine,
  a: DatasetInput,
  b: DatasetInput,
  options: { kinds?: readonly DatasetKind[]; map?: Record<string, string> } = {},
): Promise<[OpenTable, OpenTable]> {
  const beside = ({ source, spec }: Opened, other: Opened): Request<Sql> =>
    requestFor(engine, { spec, source: orColumnsOf(source, other.source.pieces[0]?.fields ?? []) });
  return withInput(engine, a, options.kinds, (first) =>
    withInput(engine, b, options.kinds, async (second) => {
      const settled = await settle(engine, [beside(first, second), beside(second, first)], options.map);
      return [
        await wholeTable(engine, first.source.name, settled[0]),
        await wholeTable(engine, second.source.name, settled[1]),
      ];
    }),
  );
}
