// Turns a table's rows into an Arrow table or an Arrow file.
import { writeFile } from 'node:fs/promises';
import type { DataChunk } from '@duckdb/node-bindings';
import * as arrow from 'apache-arrow';
import { type Column, type DataType, mapLeafTypes, TEXT } from '../../model/data-type';
import { EngineError, messageOf } from '../../model/errors';
import type { Engine, Table } from '../../sql/engine';
import { id, sql, type Sql } from '../../sql/sql';
import { typeSql } from '../../sql/types';
import { withoutHugeIntegers } from '../output/copy';
import { orderedRows } from '../output/value-text';
import { ExactTable } from './exact-table';
import { booleanBits, chunkColumn, fixedBytes, listItems, stringBuffers, structField, type Values } from './vectors';

const BATCH_ROWS = 65_536;

const fieldOf = (name: string, data: arrow.Data, nullable = true): arrow.Field =>
  new arrow.Field(name, data.type, nullable);

/** The type in which DuckDB lays values out as Arrow does. Only its widest decimals take 128 bits. */
function layoutType(type: DataType): DataType {
  return mapLeafTypes(type, (leaf) => {
    if (leaf.kind === 'decimal') return { ...leaf, precision: 38 };
    return leaf.kind === 'interval' || leaf.kind === 'uuid' ? TEXT : leaf;
  });
}

/** The vectors of `values` must have exactly the type `layoutType(type)`, since their memory is read as that. */
function dataOf(values: Values, type: DataType): arrow.Data {
  const common = { length: values.length, nullBitmap: values.nullBitmap };
  // Arrow views the bytes as the array that its type needs.
  const fixed = (arrowType: arrow.DataType, bits: number): arrow.Data =>
    arrow.makeData({ ...common, type: arrowType as arrow.Uint8, data: fixedBytes(values, bits / 8) });

  switch (type.kind) {
    case 'null':
      return arrow.makeData({ type: new arrow.Null(), length: values.length });
    case 'boolean':
      return arrow.makeData({ ...common, type: new arrow.Bool(), data: booleanBits(values) });
    case 'integer':
      return fixed(new arrow.Int(!type.unsigned, type.bits as 8 | 16 | 32 | 64), type.bits);
    case 'float':
      return fixed(type.bits === 32 ? new arrow.Float32() : new arrow.Float64(), type.bits);
    case 'decimal':
      return fixed(new arrow.Decimal(type.scale, type.precision, 128), 128);
    case 'date':
      return fixed(new arrow.DateDay(), 32);
    case 'time':
      return fixed(new arrow.TimeMicrosecond(), 64);
    case 'timestamp':
      return type.nanos
        ? fixed(new arrow.TimestampNanosecond(), 64)
        : fixed(new arrow.TimestampMicrosecond(type.zoned ? 'UTC' : null), 64);
    case 'binary':
      return arrow.makeData({ ...common, type: new arrow.Binary(), ...stringBuffers(values) });
    case 'list': {
      const { valueOffsets, items } = listItems(values);
      const child = dataOf(items, type.item);
      return arrow.makeData({ ...common, type: new arrow.List(fieldOf('item', child)), valueOffsets, child });
    }
    case 'map': {
      const { valueOffsets, items } = listItems(values);
      const children = [dataOf(structField(items, 0), type.key), dataOf(structField(items, 1), type.value)];
      const entry = new arrow.Struct(children.map((data, at) => fieldOf(at === 0 ? 'key' : 'value', data, at > 0)));
      const child = arrow.makeData({ type: entry, length: items.length, children });
      const map = new arrow.Map_(fieldOf('entries', child, false));
      return arrow.makeData({ ...common, type: map, valueOffsets, child });
    }
    case 'struct':
      return structOf(type.fields, common, (at) => structField(values, at));
    default:
      return arrow.makeData({ ...common, type: new arrow.Utf8(), ...stringBuffers(values) });
  }
}

function structOf(
  columns: readonly Column[],
  common: { length: number; nullBitmap?: Uint8Array },
  valuesAt: (position: number) => Values,
): arrow.Data<arrow.Struct> {
  const children = columns.map(({ type }, at) => dataOf(valuesAt(at), type));
  const type = new arrow.Struct(children.map((data, at) => fieldOf(columns[at]?.name ?? '', data)));
  return arrow.makeData({ ...common, type, children });
}

/** At least one batch, so that a table without rows still has its schema. */
async function* batchesOf(engine: Engine, table: Table, orderBy?: Sql): AsyncIterable<arrow.RecordBatch> {
  const columns = table.columns.map(({ name, type }) => ({ name, type: withoutHugeIntegers(type) }));
  // Every column is cast, because some of DuckDB's types, such as enums and arrays, go by the name of another here.
  const values = columns.map(({ name, type }) => sql`CAST(${id(name)} AS ${typeSql(layoutType(type))})`);
  // Not streamed: a streamed query that fails halfway looks like one that has ended.
  const result = await engine.connection
    .run(sql`SELECT ${values} FROM (${orderedRows(table, orderBy)})`.text)
    .catch((error: unknown) => {
      throw new EngineError(messageOf(error));
    });
  let at = 0;
  do {
    engine.signal?.throwIfAborted();
    const chunks: DataChunk[] = [];
    let length = 0;
    for (; at < result.chunkCount && length < BATCH_ROWS; at++) {
      const { chunk, rowCount } = result.getChunk(at);
      chunks.push(chunk);
      length += rowCount;
    }
    const data = structOf(columns, { length }, (position) => chunkColumn(chunks, position));
    yield new arrow.RecordBatch(new arrow.Schema(data.type.children), data);
  } while (at < result.chunkCount);
}

export async function arrowTableOf(engine: Engine, table: Table, orderBy?: Sql): Promise<arrow.Table> {
  const batches = [];
  for await (const batch of batchesOf(engine, table, orderBy)) batches.push(batch);
  return new ExactTable(batches);
}

export async function writeArrowFile(engine: Engine, table: Table, path: string, orderBy?: Sql): Promise<void> {
  // Arrow's own stream for Node, `throughNode`, turns any error into an unhandled rejection, which ends the process.
  const writer = await arrow.RecordBatchFileWriter.writeAll(batchesOf(engine, table, orderBy));
  await writeFile(path, writer, { signal: engine.signal });
}
