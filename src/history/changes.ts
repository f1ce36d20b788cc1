import type { ChangeCounts } from '../model/run';
import { countChanges } from '../scd2/change-set';
import { namesOf } from '../table/key';
import type { Engine } from '../sql/engine';
import { sql } from '../sql/sql';
import { parsePoint, type Subject, versionsOf } from './subject';
import type { Point, Versioned, VersionStamp, View } from './versioned';

export interface SpanQuery {
  /** Default: the version before `to`. */
  from?: Point;
  /** Default: the latest version. */
  to?: Point;
  /** Answers as while this version was the latest. */
  knownAt?: number;
  /** For a Delta table that no job wrote: the columns that identify a row. */
  key?: string[];
}

export interface Span {
  /** Null when `to` is the first version, so that every row is new. */
  from: VersionStamp | null;
  to: VersionStamp;
}

export interface ChangesSummary extends Span {
  changes: Pick<ChangeCounts, 'inserted' | 'updated' | 'deleted'>;
  /** How many updates changed each column. */
  columns: Record<string, number>;
}

export async function findSpan(versioned: Versioned, query: SpanQuery): Promise<Span> {
  const to = await versioned.find(parsePoint(query.to, 'to'), query.knownAt);
  const from =
    query.from === undefined ? versioned.previous(to) : versioned.find(parsePoint(query.from, 'from'), query.knownAt);
  return { from: (await from) ?? null, to };
}

export async function changesView(engine: Engine, subject: Subject, query: SpanQuery): Promise<View<ChangesSummary>> {
  const versioned = await versionsOf(engine, subject, query.key);
  const span = await findSpan(versioned, query);
  const found = await versioned.changesBetween(span.from ?? undefined, span.to);
  const table = { ...found, rows: await engine.materialize(sql`FROM ${found.rows}`) };
  const { byColumn, ...changes } = await countChanges(engine, table.rows);
  return {
    summary: { ...span, changes, columns: Object.fromEntries(byColumn) },
    table,
    orderBy: sql`${namesOf(versioned.keyIn(table).columns)}`,
  };
}
