import type { DatasetSpec } from '../../model/dataset';
import { EngineError, InputError } from '../../model/errors';
import type { Engine } from '../../sql/engine';
import { literalPath } from '../../sql/parquet';
import { sql, type Sql } from '../../sql/sql';
import { LIMITS, rowTooLong } from '../limits';
import { FILE_INDEX, firstBytes, groupBy, describeFiles, type ReadFiles } from './file-format';
import type { InputFile } from './input-file';
import { isJsonField } from '../declared-json';
import { jsonPiece } from './json-fields';
import { withoutTombstones } from './json-tombstones';
import { decoded, lastBytes, plainText, scratchCopy, withFinalLineEnd, wrongEncoding } from './plain-text';

/**
 * DuckDB's names for JSON layouts. `array` is one list of objects. `unstructured` is a sequence of objects, each on any
 * number of lines.
 */
type Arrangement = 'array' | 'newline_delimited' | 'unstructured';

const EDGE_BYTES = 4096;

/** A relation with the raw text of each object in `json`, and the position of its file in `FILE_INDEX`. */
export function jsonObjects(files: readonly InputFile[], arrangement: Arrangement): Sql {
  return sql`(SELECT "json", file_index AS ${FILE_INDEX} FROM read_json_objects([${files.map(({ path }) => literalPath(path))}],
    format = ${arrangement}, compression = 'uncompressed', hive_partitioning = false, maximum_object_size = ${LIMITS.lineLength}))`;
}

async function prepared(engine: Engine, packed: InputFile, encoding?: string): Promise<InputFile & { array: boolean }> {
  const file = await plainText(engine, packed, encoding, '}');
  const start = (await firstBytes(file.path, EDGE_BYTES)).toString();
  if (start.includes('\0')) throw wrongEncoding(file, encoding);
  // DuckDB refuses a byte-order mark, which decoding drops.
  const readable = start.startsWith('\ufeff') ? await scratchCopy(engine, file, decoded(file)) : file;
  const array = start.trimStart().startsWith('[');
  // DuckDB accepts a list that was truncated after a comma as if it were complete.
  if (array && !(await lastBytes(file.path, EDGE_BYTES)).toString().trimEnd().endsWith(']')) {
    throw new InputError(`${file.name} is not valid JSON: its list is never closed. Export it again.`);
  }
  return { ...(array ? readable : await withFinalLineEnd(engine, readable, '\n')), array };
}

function isMalformed(error: unknown): error is EngineError {
  return error instanceof EngineError && error.kind === 'Invalid Input';
}

/** Files with the same arrangement, and the result of a query on their objects. */
export interface StoredJson {
  files: InputFile[];
  /** The table that holds the result. */
  stored: Sql;
  /** Scans the files again, with the columns of `jsonObjects`. */
  objects: Sql;
}

/** Stores a query on the files' objects in a table. The query does not see the tombstone lines of a Kafka topic. */
async function storeGroup(
  engine: Engine,
  files: [InputFile, ...InputFile[]],
  arrangement: Arrangement,
  query: (objects: Sql) => Sql,
): Promise<StoredJson> {
  const isRow = arrangement === 'array' ? true : sql`"json"::VARCHAR <> 'null'`;
  async function read(some: InputFile[]): Promise<StoredJson> {
    const objects = sql`(FROM ${jsonObjects(some, arrangement)} WHERE ${isRow})`;
    return { files, objects, stored: await engine.materialize(query(objects)) };
  }
  try {
    return await read(files);
  } catch (error) {
    if (!isMalformed(error)) throw error;
    if (arrangement === 'array' || /utf-?8|maximum_object_size/i.test(error.message)) throw malformed(error, files);
  }
  // DuckDB cannot parse `NULL`, nor `null` between objects that may span lines. Only then are the files copied.
  const copyOf = (file: InputFile): Promise<InputFile> => scratchCopy(engine, file, withoutTombstones(decoded(file)));
  const [first, ...others] = files;
  const copies: typeof files = [await copyOf(first), ...(await engine.map(others, copyOf))];
  return read(copies).catch((error: unknown) => {
    throw isMalformed(error) ? malformed(error, copies) : error;
  });
}

/** Stores a query on the objects of each group of files with the same arrangement. */
export async function storeJson(
  engine: Engine,
  packed: readonly InputFile[],
  spec: DatasetSpec,
  query: (objects: Sql) => Sql,
): Promise<StoredJson[]> {
  const files = [];
  for (const file of packed) files.push(await prepared(engine, file, spec.encoding));
  const groups: StoredJson[] = [];
  for (const group of groupBy(files, ({ array }) => array)) {
    const arrangement = group[0].array ? 'array' : spec.format === 'jsonl' ? 'newline_delimited' : 'unstructured';
    groups.push(await storeGroup(engine, group, arrangement, query));
  }
  return groups;
}

export const readJsonFiles: ReadFiles = async (engine, packed, spec) => {
  const pieces = [];
  for (const { files, stored } of await storeJson(engine, packed, spec, (objects) => sql`FROM ${objects}`)) {
    const piece = await jsonPiece(engine, stored, describeFiles(files), (field) => isJsonField(spec, field));
    await engine.run(sql`DROP TABLE ${stored}`);
    if (piece) pieces.push({ ...piece, files });
  }
  return pieces;
};

function malformed(cause: EngineError, files: [InputFile, ...InputFile[]]): InputError {
  const file = files.find(({ path }) => cause.message.includes(`"${path}"`)) ?? files[0];
  if (/utf-?8/i.test(cause.message)) return wrongEncoding(file);
  if (cause.message.includes('maximum_object_size')) return rowTooLong(file.name);
  const [, number, reason = 'it is cut short or malformed'] =
    /in (?:line|record\/value) (\d+): ([^.]*)/.exec(cause.message) ?? [];
  // DuckDB names the row after the one that is malformed. Even where it says "line", it does not count empty lines.
  const place = number ? ` near row ${Math.max(1, Number(number) - 1)}` : '';
  return new InputError(`${file.name} is not valid JSON${place}: ${reason}. Correct it, or export it again.`, {
    cause,
  });
}
