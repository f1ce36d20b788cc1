import type { DatasetSpec, Pin, PinnedFile } from '../../model/dataset';
import type { Engine } from '../../sql/engine';
import { assertUnchanged } from '../files/find';
import { formatNamed, openFiles, pinFiles } from '../files/formats';
import type { DatasetKind } from '../kind';
import type { Source } from '../source';
import { NO_OPTIONS } from '../spec';
import { needsAllFiles } from '../cdc/feed-reader';

/** Files differ from other kinds of dataset in one way: they may hold text whose types still have to be inferred. */
export interface FilesKind extends Omit<DatasetKind, 'format' | 'open'> {
  /** Opens the files for the length of `work`, and fails if one has changed before that is done. */
  withSource<T>(engine: Engine, spec: DatasetSpec, pin: Pin, work: (source: Source) => Promise<T>): Promise<T>;
}

/** An estimate of how many times larger the rows of a compressed or binary file are as text. */
export const EXPANSION = 3;

export function textBytes(files: readonly PinnedFile[]): number {
  const isText = (location: string): boolean => /\.(csv|tsv|txt|jsonl?|ndjson)$/i.test(location);
  return files.reduce((sum, { location, size }) => sum + (isText(location) ? size : size * EXPANSION), 0);
}

/** Splits the files into at most `most` groups of consecutive files, of about equal size. */
function splitFiles(pin: Pin, most: number): Pin[] {
  const count = Math.min(most, pin.files.length);
  const bytes = textBytes(pin.files);
  const parts: Pin[] = Array.from({ length: count }, () => ({ ...pin, files: [] }));
  let before = 0;
  for (const file of pin.files) {
    const size = textBytes([file]);
    parts[Math.floor((count * (before + size / 2)) / (bytes + 1))]?.files.push(file);
    before += size;
  }
  return parts.filter((part) => part.files.length > 0);
}

/**
 * A file, folder or glob, in any of the file formats. Its pin, the note of what the dataset consisted of when the run
 * began, lists the files and records their format.
 */
export const filesKind: FilesKind = {
  claims: ({ format }) => format === undefined || formatNamed(format) !== undefined,
  options: NO_OPTIONS,
  pin: pinFiles,
  split: async (_engine, spec, pin, count) => (needsAllFiles(spec, pin) ? [pin] : splitFiles(pin, count)),
  async withSource(engine, spec, pin, work) {
    await assertUnchanged(pin.files);
    try {
      return await work({ ...(await openFiles(engine, spec, pin)), textBytes: textBytes(pin.files) });
    } finally {
      // This is also checked after a failure. A file that is still being written looks damaged, and it is more helpful
      // to say that it changed.
      if (!engine.signal?.aborted) await assertUnchanged(pin.files);
    }
  },
};
