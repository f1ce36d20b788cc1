import type { Table as ArrowTable } from 'apache-arrow';
import { toArrow } from '../datasets/arrow';
import { type ChangesQuery, changesView } from '../history/changes';
import { type ClustersQuery, type ClustersSummary, clusterViews } from '../history/clusters';
import { type DifferencesQuery, differencesView, listComparisons } from '../history/differences';
import { type FeedQuery, feedView } from '../history/feed';
import { narrowed } from '../history/narrow';
import { type QuarantineQuery, quarantineView } from '../history/quarantine';
import { type SnapshotQuery, snapshotView } from '../history/snapshot';
import { comparisonJob, type JobOrTable, openSubject, type Subject } from '../history/subject';
import { type TimelineQuery, timelineView } from '../history/timeline';
import type { View } from '../history/versioned';
import { comparisonsView, listVersions, versionsView } from '../history/versions';
import type { Extensions } from '../jobs/extensions';
import type { JobDefinition } from '../jobs/job-schema';
import { loadJob } from '../jobs/load-job';
import { type Engine, type EngineOptions, withEngine } from '../sql/engine';
import { checkedOptions, type Question } from './history-options';

/** What a question may use of the machine, and what the job needs from code. */
export type ReadOptions = EngineOptions & Partial<Extensions>;

type RowOptions = ReadOptions & {
  /** Only these of your columns. */
  columns?: string[];
};

/** The counts that `reconcile clusters --json` prints, and the rows behind them. */
export interface ClusterReport extends ClustersSummary {
  /** A row for each changed cluster; the records that moved; all the later rows of every changed cluster. */
  tables: Record<'clusters' | 'moves' | 'rows', ArrowTable>;
}

function arrowOf(engine: Engine, { table, orderBy }: View<unknown>, columns?: string[]): Promise<ArrowTable> {
  return toArrow(engine, narrowed(table, columns), orderBy);
}

async function ask<Query extends RowOptions & { long?: boolean }>(
  question: Question,
  job: JobOrTable,
  options: Query,
  answer: (engine: Engine, subject: Subject, query: Query) => Promise<View<unknown>>,
): Promise<ArrowTable> {
  const query = checkedOptions(question, options);
  return withEngine(query, async (engine) =>
    arrowOf(
      engine,
      await answer(engine, await openSubject(engine, job, query), query),
      query.long ? undefined : query.columns,
    ),
  );
}

/** A row for each version, oldest first. For a Delta table that no job wrote, `key` adds the counts of changes. */
export async function history(
  job: JobOrTable,
  options: { key?: string[]; last?: number } & RowOptions = {},
): Promise<ArrowTable> {
  const query = checkedOptions('history', options);
  const comparing = await comparisonJob(job, query);
  if (comparing) {
    const view = comparisonsView(await listComparisons(comparing, query.last));
    return withEngine(query, (engine) => arrowOf(engine, view, query.columns));
  }
  return withEngine(query, async (engine) =>
    arrowOf(engine, versionsView(await listVersions(engine, job, query)), query.columns),
  );
}

/** What a job with `mode: compare` found to differ: a row for each cell, with its key's status and age. */
export async function differences(
  job: string | JobDefinition,
  options: DifferencesQuery & ReadOptions = {},
): Promise<ArrowTable> {
  const query = checkedOptions('differences', options);
  const loaded = await loadJob(job, query);
  return withEngine(query, async (engine) => arrowOf(engine, await differencesView(engine, loaded.job, query)));
}

/** The rows that were current at a version or a time. */
export function snapshot(job: JobOrTable, options: SnapshotQuery & RowOptions = {}): Promise<ArrowTable> {
  return ask('snapshot', job, options, snapshotView);
}

/** The net change set between two versions or times, with `_etl_flag`, `_changed_columns` and `_before`. */
export function changes(job: JobOrTable, options: ChangesQuery & RowOptions = {}): Promise<ArrowTable> {
  return ask('changes', job, options, changesView);
}

/** Every change of every version, in order, with `_version`, `_as_of` and a stable `_change_id`. */
export function feed(job: JobOrTable, options: FeedQuery & RowOptions = {}): Promise<ArrowTable> {
  return ask('feed', job, options, feedView);
}

/** Row versions with their SCD2 columns: those of one record, or all. */
export function timeline(job: JobOrTable, options: TimelineQuery & RowOptions = {}): Promise<ArrowTable> {
  return ask('timeline', job, options, timelineView);
}

/** How the clusters of records changed between two versions or times. */
export async function clusters(job: JobOrTable, options: ClustersQuery & ReadOptions = {}): Promise<ClusterReport> {
  const query = checkedOptions('clusters', options);
  return withEngine(query, async (engine) => {
    const views = await clusterViews(engine, await openSubject(engine, job, query), query);
    const tables = {
      clusters: await arrowOf(engine, views.clusters),
      moves: await arrowOf(engine, views.moves),
      rows: await arrowOf(engine, views.rows),
    };
    return { ...views.clusters.summary, tables };
  });
}

/** The rows that a run set aside, with `_dq_errors` and `_withheld_nights`. */
export async function quarantine(
  job: string | JobDefinition,
  options: QuarantineQuery & RowOptions = {},
): Promise<ArrowTable> {
  const query = checkedOptions('quarantine', options);
  const { table } = (await loadJob(job, options)).job;
  return withEngine(options, async (engine) =>
    arrowOf(engine, await quarantineView(engine, table, query), query.columns),
  );
}
