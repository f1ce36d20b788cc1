// Which columns' bounds the log records for each data file. They are cell values, and readers skip files by them.
import type { AddFile, Metadata } from '../delta/actions';
import { skippingColumns } from '../delta/stats';
import { hasName } from '../model/columns';
import type { Job } from '../model/job';
import type { TableColumn } from './table-columns';

export const STATS_PROPERTY = 'delta.dataSkippingStatsColumns';

/** The stored names of the columns with bounds. `previous` is the table's metadata so far. */
export function statsColumns({ key, sensitive }: Job, columns: readonly TableColumn[], previous?: Metadata): string[] {
  const open = columns.filter(({ name }) => hasName(key, name) && !hasName(sensitive, name));
  const bounded = skippingColumns(open.map(({ stored, type }) => ({ name: stored, type })));
  // None joins later: deltalake would take the older files' missing bounds for null, and skip those files.
  const listed = previous?.configuration[STATS_PROPERTY]?.split(',') ?? bounded;
  return [...bounded.filter((name) => hasName(listed, name)), '_from_version', '_to_version'];
}

/** The file without the bounds of columns that the table no longer lists, as when one has become sensitive. */
export function withListedBounds(file: AddFile, { configuration }: Metadata): AddFile {
  const listed = configuration[STATS_PROPERTY]?.split(',');
  if (!file.stats || !listed) return file;
  const stats = JSON.parse(file.stats) as Partial<Record<'minValues' | 'maxValues', object>>;
  const kept = (bounds?: object): object | undefined =>
    bounds && Object.fromEntries(Object.entries(bounds).filter(([name]) => hasName(listed, name)));
  const { minValues, maxValues } = stats;
  if (Object.keys({ ...minValues, ...maxValues }).every((name) => hasName(listed, name))) return file;
  // JSON.parse rounds a long number, and a wrong bound would make readers skip rows.
  if (/\d{16}/.test(file.stats.replaceAll('.', '')))
    return { ...file, stats: JSON.stringify({ ...stats, minValues: undefined, maxValues: undefined }) };
  return { ...file, stats: JSON.stringify({ ...stats, minValues: kept(minValues), maxValues: kept(maxValues) }) };
}
