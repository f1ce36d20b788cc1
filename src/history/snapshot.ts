import { InputError } from '../model/errors';
import { parseTime } from '../model/time';
import { namesOf } from '../table/key';
import type { Engine } from '../sql/engine';
import { sql } from '../sql/sql';
import { type Subject, versionsOf } from './subject';
import type { VersionStamp, View } from './versioned';

export interface SnapshotQuery {
  /** Default: the latest. */
  version?: number;
  /** Stands for the latest version whose `as-of` is not after this time. */
  asOf?: string | Date;
}

export async function snapshotView(
  engine: Engine,
  subject: Subject,
  query: SnapshotQuery,
): Promise<View<VersionStamp>> {
  if (query.version !== undefined && query.asOf !== undefined)
    throw new InputError('Give a version or a time, not both.');
  const versioned = await versionsOf(engine, subject, [], false);
  const summary = await versioned.find(query.asOf === undefined ? query.version : parseTime(query.asOf, 'as-of'));
  const table = await versioned.rowsAt(summary.version);
  const key = versioned.keyIn(table).columns;
  return { summary, table, orderBy: key.length > 0 ? sql`${namesOf(key)}` : sql`ALL` };
}
