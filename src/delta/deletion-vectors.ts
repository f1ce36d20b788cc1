// https://github.com/delta-io/delta/blob/master/PROTOCOL.md#deletion-vectors
import { appendFile, readFile } from 'node:fs/promises';
import { crc32 } from 'node:zlib';
import { codeOf } from '../model/errors';
import type { Engine } from '../sql/engine';
import { literalPath } from '../sql/parquet';
import { sql, type Sql } from '../sql/sql';
import { damaged, fetchOnce } from '../storage/files';
import { joinLocation } from '../storage/location';
import type { AddFile, DeletionVector } from './actions';
import { fileLocation, missingFile } from './data-files';
import { logLocation } from './log';
import { decodeRoaring, type Run } from './roaring';

const MAGIC = 1681511377;
const Z85 = '0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#';
const ENCODED_UUID_LENGTH = 20;

/** A relation of the deleted rows: `file`, an index into `files`, and `position`. Undefined when there are none. */
export async function deletedRows(engine: Engine, table: string, files: readonly AddFile[]): Promise<Sql | undefined> {
  if (!files.some((file) => file.deletionVector)) return undefined;
  const path = engine.scratchPath('.csv');
  await appendFile(path, 'file,first,count\n');
  for (const [index, { deletionVector }] of files.entries()) {
    if (!deletionVector) continue;
    const runs = await readVector(engine, table, deletionVector);
    await appendFile(path, runs.map(({ first, count }) => `${index},${first},${count}\n`).join(''));
  }
  return engine.materialize(
    sql`SELECT file, unnest(range(first, first + count)) AS position
      FROM read_csv(${literalPath(path)}, auto_detect = false, header = true, hive_partitioning = false,
        columns = {file: 'UBIGINT', first: 'BIGINT', count: 'BIGINT'})`,
  );
}

async function readVector(engine: Engine, table: string, vector: DeletionVector): Promise<Run[]> {
  const inline = vector.storageType === 'i';
  const location = inline ? logLocation(table) : vectorLocation(table, vector);
  try {
    const bytes = inline ? decodeZ85(vector.pathOrInlineDv) : storedBytes(await readCopy(engine, location), vector);
    if (bytes.readUInt32LE(0) !== MAGIC) throw new RangeError('Not a deletion vector.');
    const runs = decodeRoaring(bytes.subarray(4, vector.sizeInBytes));
    if (runs.reduce((sum, run) => sum + run.count, 0) !== vector.cardinality) throw new RangeError('Wrong count.');
    return runs;
  } catch (error) {
    if (codeOf(error) === 'ENOENT') throw missingFile(table, location);
    if ((error as Error).name !== 'RangeError') throw error;
    throw damaged(location, 'a deletion vector in it is not the one that the log describes', error);
  }
}

/** One file may hold the vectors of many data files. */
async function readCopy(engine: Engine, location: string): Promise<Buffer> {
  const pathOf = await fetchOnce(engine, [location]);
  return readFile(pathOf(location));
}

function vectorLocation(table: string, { storageType, pathOrInlineDv: text }: DeletionVector): string {
  if (storageType === 'p') return fileLocation(table, text);
  const prefix = text.slice(0, -ENCODED_UUID_LENGTH);
  const hex = decodeZ85(text.slice(-ENCODED_UUID_LENGTH)).toString('hex');
  const name = `deletion_vector_${hex.replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-')}.bin`;
  return joinLocation(table, prefix ? `${prefix}/${name}` : name);
}

function storedBytes(file: Buffer, { offset, sizeInBytes }: DeletionVector): Buffer {
  // The file's first byte is its version, so the first vector lies after it.
  const start = (offset || 1) + 4;
  const bytes = file.subarray(start, start + sizeInBytes);
  if (file.readUInt32BE(start + sizeInBytes) !== crc32(bytes)) throw new RangeError('Wrong checksum.');
  return bytes;
}

function decodeZ85(text: string): Buffer {
  const groups = text.match(/.{5}/g) ?? [];
  const bytes = Buffer.alloc(groups.length * 4);
  groups.forEach((group, at) => {
    const value = [...group].reduce((sum, character) => sum * 85 + Z85.indexOf(character), 0);
    bytes.writeUInt32BE(value, at * 4);
  });
  return bytes;
}
