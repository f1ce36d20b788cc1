import { createHash } from 'node:crypto';
import { readFileSync, readlinkSync } from 'node:fs';
import { lstat, mkdir, mkdtemp, readdir, rm, statfs, utimes } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { codeOf, EngineError, isOutOfSpace, messageOf, OutOfSpaceError } from '../model/errors';

const SWEEP_EVERY_MS = 60_000;
const TOUCH_EVERY_MS = 600_000;
/** A process of another machine or container cannot be asked, and counts as dead after this long without a touch. */
const SILENCE_MS = 24 * 3600_000;
/** A disk with less than this is taken for the one that refused a write. */
const NEARLY_FULL_BYTES = 16e6;

const STARTED_AT = Date.now() - process.uptime() * 1000;
/** Some file systems keep coarse times. */
const CLOCK_SLACK_MS = 2000;

const FOLDER_NAME = /^reconcile-([0-9a-f]{12})-(\d+)-\w{6}$/;
const sweptAt = new Map<string, number>();

/** Names the processes among which this one's id means something: on Linux, one boot and one container. */
const PID_SPACE = createHash('sha256').update(hostname()).update(linuxPidSpace()).digest('hex').slice(0, 12);

function linuxPidSpace(): string {
  try {
    return readFileSync('/proc/sys/kernel/random/boot_id', 'utf8') + readlinkSync('/proc/self/ns/pid');
  } catch {
    return '';
  }
}

/** Makes a folder for the length of `work`. Its name says whose it is, so that a later process can clean up. */
export async function withScratch<T>(parent: string, work: (folder: string) => Promise<T>): Promise<T> {
  let folder: string | undefined;
  const touch = (): unknown => folder && utimes(folder, new Date(), new Date()).catch(() => undefined);
  const touching = setInterval(touch, TOUCH_EVERY_MS).unref();
  try {
    await mkdir(parent, { recursive: true });
    await removeOrphans(parent);
    folder = await mkdtemp(join(parent, `reconcile-${PID_SPACE}-${process.pid}-`));
    return await work(folder);
  } catch (cause) {
    if (!(await ranOutOfScratch(cause, parent, folder))) throw cause;
    const mend = 'Free some space there, or name a larger one with --scratch.';
    throw new OutOfSpaceError(`The scratch folder ${parent} is full. ${mend}`, { cause });
  } finally {
    clearInterval(touching);
    if (folder) await rm(folder, { recursive: true, force: true });
  }
}

async function ranOutOfScratch(error: unknown, parent: string, folder?: string): Promise<boolean> {
  if (!isOutOfSpace(error)) return false;
  if (!folder || messageOf(error).includes('max_temp_directory_size')) return true;
  const path = error instanceof EngineError ? /"(.*)"/.exec(error.message)?.[1] : (error as { path?: string }).path;
  if (path !== undefined) return path.startsWith(folder);
  const disk = await statfs(parent).catch(() => undefined);
  return disk !== undefined && disk.bavail * disk.bsize < NEARLY_FULL_BYTES;
}

/** What cannot be removed, such as another user's folder, is no reason to stop. */
async function removeOrphans(parent: string): Promise<void> {
  if (Date.now() - (sweptAt.get(parent) ?? 0) < SWEEP_EVERY_MS) return;
  sweptAt.set(parent, Date.now());
  const names = await readdir(parent).catch(() => []);
  await Promise.allSettled(
    names.map(async (name) => {
      const [, space, pid] = FOLDER_NAME.exec(name) ?? [];
      if (!space) return;
      const folder = join(parent, name);
      const { mtimeMs } = await lstat(folder);
      const orphaned = space === PID_SPACE ? hasDied(Number(pid), mtimeMs) : Date.now() - mtimeMs > SILENCE_MS;
      if (orphaned) await rm(folder, { recursive: true, force: true });
    }),
  );
}

function hasDied(pid: number, lastSeen: number): boolean {
  // A restarted container gives its worker the same id again.
  if (pid === process.pid) return lastSeen < STARTED_AT - CLOCK_SLACK_MS;
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'ESRCH';
  }
}
