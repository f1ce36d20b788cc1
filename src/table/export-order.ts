// The versions in the order of their `as-of`, which is not that of their numbers once an export has come late.
import { InputError, present } from '../model/errors';
import { mapRequests } from '../storage/requests';
import { type JobTable, recordAt } from './job-table';
import { readRecord, type VersionRecord } from './version-record';

/** The version with the latest `as-of`, among this one and those before. */
export function newestAt(record: VersionRecord): { version: number; asOf: string } {
  return record.newest ?? record;
}

export interface ExportsAround {
  /** The last version up to which no `as-of` is after the time. */
  settled: VersionRecord | undefined;
  /** The versions since then whose `as-of` is not after the time, in its order. */
  earlier: VersionRecord[];
  /** All versions whose `as-of` is after the time, in its order. */
  later: VersionRecord[];
}

/** Reads only the records from the first version that is after the time. `known` is the last version to count. */
export async function exportsAround(table: JobTable, time: string, known = table.latest): Promise<ExportsAround> {
  const { settled, rest } = await splitAt(table, time, known);
  const records = await mapRequests(rest, (entry) => readRecord(table.location, entry));
  records.sort((a, b) => a.asOf.localeCompare(b.asOf) || a.version - b.version);
  return {
    settled,
    earlier: records.filter(({ asOf }) => asOf <= time),
    later: records.filter(({ asOf }) => asOf > time),
  };
}

async function splitAt(
  { location, entries: all }: JobTable,
  time: string,
  known: VersionRecord,
): Promise<{ settled: VersionRecord | undefined; rest: JobTable['entries'] }> {
  if (newestAt(known).asOf <= time) return { settled: known, rest: [] };
  const entries = all.filter(({ version }) => version <= known.version);
  let settled: VersionRecord | undefined;
  let low = 0;
  for (let high = entries.length - 1; low <= high;) {
    const middle = (low + high) >> 1;
    const record = await readRecord(location, present(entries[middle], 'a version'));
    if (newestAt(record).asOf <= time) [settled, low] = [record, middle + 1];
    else high = middle - 1;
  }
  return { settled, rest: entries.slice(low) };
}

/** The last export that is not after the time. Of two with one `as-of`, it is the one that came later. */
export async function exportAsOf(
  table: JobTable,
  time: string,
  known = table.latest,
): Promise<VersionRecord | undefined> {
  if (!known.format) return (await splitAt(table, time, known)).settled;
  const { settled, earlier } = await exportsAround(table, time, known);
  const last = earlier.at(-1);
  if (!settled || (last && last.asOf >= newestAt(settled).asOf)) return last;
  return settled.newest ? recordAt(table, settled.newest.version) : settled;
}

export async function requireExportAsOf(table: JobTable, time: string, known = table.latest): Promise<VersionRecord> {
  const found = await exportAsOf(table, time, known);
  if (found) return found;
  const [first] = known.format ? (await exportsAround(table, time, known)).later : [await recordAt(table, 0)];
  throw new InputError(
    `There is no version as of ${time}. The versions run from ${first?.asOf} to ${newestAt(known).asOf}.`,
  );
}

/** The last `count` exports that are not after the time, the newest first. */
export async function exportsUpTo(table: JobTable, time: string, count: number): Promise<VersionRecord[]> {
  const found: VersionRecord[] = [];
  // Going back, a version can hold a later export than those found only while its newest one is later.
  for (let end = table.entries.length; end > 0 && count > 0; end -= count) {
    const entries = table.entries.slice(Math.max(0, end - count), end);
    const records = await mapRequests(entries, (entry) => readRecord(table.location, entry));
    found.push(...records.filter(({ asOf, erasure }) => asOf <= time && !erasure));
    found.sort((a, b) => b.asOf.localeCompare(a.asOf) || b.version - a.version);
    const last = found[count - 1];
    if (last && last.asOf >= newestAt(present(records[0], 'a version')).asOf) break;
  }
  return found.slice(0, count);
}
