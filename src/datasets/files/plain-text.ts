// Turns a compressed or differently encoded text file into plain UTF-8, which is what DuckDB reads.
import { createReadStream, createWriteStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { codeOf, InputError } from '../../model/errors';
import type { Engine } from '../../sql/engine';
import { LIMITS, rowTooLong } from '../limits';
import type { InputFile } from './input-file';
import { packingOf, startOf, unpacked } from './packing';

export const CHUNK_BYTES = 1 << 20;

/** What JavaScript counts as one character takes up to three bytes of UTF-8. */
const LONGEST_ROW_BYTES = 3 * LIMITS.lineLength;

export async function lastBytes(path: string, count: number): Promise<Buffer> {
  return buffer(createReadStream(path, { start: Math.max(0, (await stat(path)).size - count) }));
}

/** Writes the chunks to a new scratch file, which stands in for `file`. */
export async function scratchCopy(
  engine: Engine,
  { name }: Pick<InputFile, 'name'>,
  chunks: AsyncIterable<string | Uint8Array> | Iterable<string>,
): Promise<InputFile> {
  const path = engine.scratchPath();
  await pipeline(chunks, createWriteStream(path), { signal: engine.signal });
  return { name, path };
}

/** No buffer in which DuckDB reads a user's own CSV or JSON file is smaller than this. */
const SMALLEST_BUFFER_BYTES = 16e6;

/**
 * The file, or a copy that ends in `lineEnd` if the file is large and does not. DuckDB can silently lose a last line
 * without an end, if one of its buffers happens to end within that line.
 */
export async function withFinalLineEnd(engine: Engine, file: InputFile, lineEnd: string): Promise<InputFile> {
  if ((await stat(file.path)).size < SMALLEST_BUFFER_BYTES) return file;
  if ((await lastBytes(file.path, lineEnd.length)).toString() === lineEnd) return file;
  async function* chunks(): AsyncIterable<string | Uint8Array> {
    yield* createReadStream(file.path, { highWaterMark: CHUNK_BYTES });
    yield lineEnd;
  }
  return scratchCopy(engine, file, chunks());
}

async function* decode(file: InputFile, chunks: AsyncIterable<Uint8Array>, encoding: string): AsyncIterable<string> {
  const decoder = new TextDecoder(encoding, { fatal: true });
  try {
    for await (const bytes of chunks) {
      const text = decoder.decode(bytes, { stream: true });
      // This is a byte-order mark that was decoded with the wrong byte order.
      if (text.startsWith('\ufffe')) throw wrongEncoding(file, decoder.encoding);
      yield text;
    }
    yield decoder.decode();
  } catch (cause) {
    throw codeOf(cause) === 'ERR_ENCODING_INVALID_ENCODED_DATA' ? wrongEncoding(file, encoding) : cause;
  }
}

/** The file's text in chunks, without a byte-order mark. */
export async function* decoded(file: InputFile, encoding = 'utf-8', chunkBytes = CHUNK_BYTES): AsyncIterable<string> {
  yield* decode(file, createReadStream(file.path, { highWaterMark: chunkBytes }), encoding);
}

export function wrongEncoding(file: InputFile, encoding = 'utf-8'): InputError {
  return new InputError(
    `${file.name} is not ${encoding.toUpperCase()} text. Save it as UTF-8, or name its encoding with the option ` +
      'encoding, such as windows-1252, utf-16le or utf-16be.',
  );
}

/** Stops once a row is surely beyond the limit, so that a small file cannot fill the disk before a reader refuses it. */
async function* withinLimit(
  file: InputFile,
  chunks: AsyncIterable<string | Uint8Array>,
  rowEnds: string,
): AsyncIterable<Uint8Array> {
  let unended = 0;
  for await (const chunk of chunks) {
    const bytes = typeof chunk === 'string' ? Buffer.from(chunk) : chunk;
    unended = [...rowEnds].some((end) => bytes.includes(end.charCodeAt(0))) ? 0 : unended + bytes.length;
    if (unended > LONGEST_ROW_BYTES) throw rowTooLong(file.name);
    yield bytes;
  }
}

/** The file as uncompressed UTF-8. Usually that is the file itself. Every row ends in one of the characters `rowEnds`. */
export async function plainText(
  engine: Engine,
  file: InputFile,
  encoding = 'utf-8',
  rowEnds = '\n\r',
): Promise<InputFile> {
  const packing = await packingOf(file);
  // UTF-16 decodes without error in most other encodings, but then has a NUL beside each letter.
  const start = new TextDecoder(encoding).decode(await startOf(file, packing));
  if (/^[\r\n]*[^\r\n]*(\r|\r?\n)?\0/.test(start)) throw wrongEncoding(file, encoding);
  const isUtf8 = new TextDecoder(encoding).encoding === 'utf-8';
  if (isUtf8 && !packing) return file;
  const bytes = unpacked(file, packing);
  return scratchCopy(engine, file, withinLimit(file, isUtf8 ? bytes : decode(file, bytes, encoding), rowEnds));
}
