import picomatch from 'picomatch';
import type { PinnedFile } from '../../model/dataset';
import { AbsentError, InputError } from '../../model/errors';
import { relativeLocation, withoutSecrets } from '../../storage/location';
import { mapRequests } from '../../storage/requests';
import { storageFor } from '../../storage/storage-for';

/** Splits a path before its first part with a wildcard. `pattern` is empty if it has none. */
export function splitGlob(path: string): { folder: string; pattern: string } {
  const [, folder = path, pattern = ''] = /^([^*?[{]*)[\\/]([^\\/]*[*?[{].*)$/s.exec(path) ?? [];
  return { folder: folder || '/', pattern: process.platform === 'win32' ? pattern.replaceAll('\\', '/') : pattern };
}

/** Markers, checksums, drafts and lock files, such as `_SUCCESS`, `.part-0.crc`, `_temporary/` and `~$book.xlsx`. */
function isBookkeeping(relative: string): boolean {
  return relative.split('/').some((name) => /^(\.|_(?!.*=)|~\$)|_\$folder\$$/.test(name)) || relative.endsWith('/');
}

/** Leaves out the list of parts that Redshift and others write beside them. */
function withoutManifests(files: PinnedFile[]): PinnedFile[] {
  const parts = files.filter(({ location }) => !/(manifest|[\\/]manifest\.(json|checksum))$/i.test(location));
  const ofJson = parts.some(({ location }) => /\.json$/i.test(location));
  if (parts.length === 0) return files;
  return ofJson ? files.filter(({ location }) => !/manifest$/i.test(location)) : parts;
}

/** Read as plain files, a Delta table would give its deleted rows too. */
function refuseNestedTable(folder: string, files: readonly PinnedFile[]): void {
  const tables = files.map(({ location }) => /^(.+)\/_delta_log\//.exec(relativeLocation(folder, location))?.[1]);
  const table = tables.find((name) => name && !isBookkeeping(name));
  if (table) throw new InputError(`${withoutSecrets(folder)} holds the Delta table ${table}. Name that table itself.`);
}

/** The file at `path`, or the data files of that folder or glob. */
export async function findFiles(path: string): Promise<PinnedFile[]> {
  const storage = storageFor(path);
  const file = await storage.stat(path);
  if (file) return [file];
  const under = async (folder: string, wanted: (relative: string) => boolean): Promise<PinnedFile[]> =>
    (await storage.list(folder)).filter(({ location }) => wanted(relativeLocation(folder, location)));

  const all = await storage.list(path);
  refuseNestedTable(path, all);
  const inFolder = all.filter(({ location }) => !isBookkeeping(relativeLocation(path, location)));
  if (inFolder.length > 0) return withoutManifests(inFolder);
  const { folder, pattern } = splitGlob(path);
  if (!pattern) {
    throw new AbsentError(`${withoutSecrets(path)} does not exist, or is a folder without data files. Check the path.`);
  }
  // A pattern may also name folders, as `day=*` does. Brackets and `!` are ordinary characters of a file's name.
  const literal = pattern.replace(/[()|]/g, '[$&]');
  const isMatch = picomatch(pattern.endsWith('/') ? `${literal}**` : literal, { nonegate: true });
  const inMatch = picomatch(`${literal}/**`, { nonegate: true });
  const wantsHidden = isBookkeeping(pattern.replace(/\/$/, ''));
  const visible = await under(folder, (relative) => wantsHidden || !isBookkeeping(relative));
  for (const test of [isMatch, inMatch]) {
    const matched = visible.filter(({ location }) => test(relativeLocation(folder, location)));
    if (matched.length > 0) return withoutManifests(matched);
  }
  throw new AbsentError(`No file matches ${withoutSecrets(path)}. Check the pattern.`);
}

export async function assertUnchanged(files: readonly PinnedFile[]): Promise<void> {
  await mapRequests(files, async ({ location, size, modified }) => {
    const now = await storageFor(location).stat(location);
    if (now?.size === size && now.modified === modified) return;
    throw new InputError(
      `${withoutSecrets(location)} ${now ? 'changed' : 'was removed'} while it was being read. ` +
        'Wait until the export is complete, and run again.',
    );
  });
}
