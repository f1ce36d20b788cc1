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
  /** Asks for the rows that were valid at this time. */
  asOf?: string | Date;
  /** Answers as while this version was the latest. */
  knownAt?: number;
}

export async function snapshotView(
  engine: Engine,
  subject: Subject,
  query: SnapshotQuery,
): Promise<View<VersionStamp>> {
  if (query.version !== undefined && query.asOf !== undefined)
    throw new InputError('Give a version or a time, not both.');
  const versioned = await versionsOf(engine, subject, [], false);
  const point = query.asOf === undefined ? query.version : parseTime(query.asOf, 'as-of');
  const summary = await versioned.find(point, query.knownAt);
  const table = await versioned.rowsAt(summary);
  const key = versioned.keyIn(table).columns;
  return { summary, table, orderBy: key.length > 0 ? sql`${namesOf(key)}` : sql`ALL` };
}
