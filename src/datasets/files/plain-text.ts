import { createReadStream, createWriteStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { codeOf, InputError } from '../../model/errors';
import type { Engine } from '../../sql/engine';
import type { LocalFile } from './file-format';

export const CHUNK_BYTES = 1 << 20;

export function firstBytes(path: string, count: number): Promise<Buffer> {
  return buffer(createReadStream(path, { end: count - 1 }));
}

export async function lastBytes(path: string, count: number): Promise<Buffer> {
  return buffer(createReadStream(path, { start: Math.max(0, (await stat(path)).size - count) }));
}

/** Writes the chunks to a new scratch file, which stands in for `file`. */
export async function scratchCopy(
  engine: Engine,
  { name }: Pick<LocalFile, 'name'>,
  chunks: AsyncIterable<string | Uint8Array> | Iterable<string>,
): Promise<LocalFile> {
  const path = engine.scratchPath();
  await pipeline(chunks, createWriteStream(path), { signal: engine.signal });
  return { name, path };
}

async function* unzstd(chunks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
  const { Decompress } = await import('fzstd');
  const ready: Uint8Array[] = [];
  const decompressor = new Decompress((chunk) => ready.push(chunk));
  for await (const chunk of chunks) {
    decompressor.push(chunk);
    yield* ready.splice(0);
  }
  decompressor.push(new Uint8Array(), true);
  yield* ready;
}

/** DuckDB can unpack both formats, but it takes a file that was cut short for a shorter table. */
async function unpacked(engine: Engine, file: LocalFile): Promise<LocalFile> {
  const magic = (await firstBytes(file.path, 4)).toString('hex');
  const packing = magic.startsWith('1f8b') ? 'gzip' : magic === '28b52ffd' ? 'zstd' : undefined;
  if (!packing) return file;
  const packed = createReadStream(file.path);
  try {
    if (packing === 'zstd') return await scratchCopy(engine, file, unzstd(packed));
    // One pipeline, so that no stream can fail before something listens to it.
    const path = engine.scratchPath();
    await pipeline(packed, createGunzip({ chunkSize: CHUNK_BYTES }), createWriteStream(path), {
      signal: engine.signal,
    });
    return { name: file.name, path };
  } catch (cause) {
    if (engine.signal?.aborted || /^E[A-Z]+$/.test(String(codeOf(cause)))) throw cause;
    throw new InputError(`${file.name} is a ${packing} file that is cut short or damaged. Export it again.`, { cause });
  }
}

/** The file's text in chunks, without a byte-order mark. */
export async function* decoded(file: LocalFile, encoding = 'utf-8', chunkBytes = CHUNK_BYTES): AsyncIterable<string> {
  const decoder = new TextDecoder(encoding, { fatal: true });
  try {
    for await (const bytes of createReadStream(file.path, { highWaterMark: chunkBytes })) {
      const text = decoder.decode(bytes as Buffer, { stream: true });
      // A byte-order mark that was read the wrong way round.
      if (text.startsWith('\ufffe')) throw wrongEncoding(file, decoder.encoding);
      yield text;
    }
    yield decoder.decode();
  } catch (cause) {
    throw codeOf(cause) === 'ERR_ENCODING_INVALID_ENCODED_DATA' ? wrongEncoding(file, encoding) : cause;
  }
}

export function wrongEncoding(file: LocalFile, encoding = 'utf-8'): InputError {
  return new InputError(
    `${file.name} is not ${encoding.toUpperCase()} text. Save it as UTF-8, or name its encoding with the option ` +
      'encoding, such as windows-1252, utf-16le or utf-16be.',
  );
}

/** The file as uncompressed UTF-8. Usually that is the file itself. */
export async function plainText(engine: Engine, packed: LocalFile, encoding = 'utf-8'): Promise<LocalFile> {
  const file = await unpacked(engine, packed);
  return new TextDecoder(encoding).encoding === 'utf-8' ? file : scratchCopy(engine, file, decoded(file, encoding));
}
