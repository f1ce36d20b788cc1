import { open } from 'node:fs/promises';
import { CHUNK_BYTES } from './plain-text';

const READS_AT_ONCE = 3;

/** DuckDB reads the field `"a" "b"` as `a b`, and nothing in its result shows it. So the bytes are searched first. */
export async function hasSpacedQuotes(path: string, quote: string): Promise<boolean> {
  const handle = await open(path);
  let next = 0;
  let found = false;
  async function search(): Promise<void> {
    const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    while (!found) {
      // Chunks overlap by one byte, so that a quote at the end of one is seen with the byte after it.
      const { bytesRead } = await handle.read(buffer, 0, CHUNK_BYTES, next++ * (CHUNK_BYTES - 1));
      const bytes = buffer.subarray(0, bytesRead);
      for (let at = bytes.indexOf(`${quote} `); at >= 0; at = bytes.indexOf(`${quote} `, at)) {
        while (bytes[++at] === 0x20);
        if (at === bytes.length || bytes[at] === quote.charCodeAt(0)) found = true;
      }
      if (bytes.length < CHUNK_BYTES) return;
    }
  }
  try {
    await Promise.all(Array.from({ length: READS_AT_ONCE }, search));
    return found;
  } finally {
    await handle.close();
  }
}
