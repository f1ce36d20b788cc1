// Prepares a run's staged rows and its references for the job's checks. A reference is a dataset in which checks look
// values up. A bucket is the rows whose keys fall in one range of hashes.
import { bindChecks, type BoundChecks } from '../../../checks/bind';
import type { BindContext } from '../../../checks/context';
import type { MeasureOptions } from '../../../checks/measure';
import { columnsNotIn, findColumn, hasName, quoteNames } from '../../../model/columns';
import { withValueFormats } from '../../../model/data-type';
import { UNREAD } from '../../../model/dataset';
import { InputError } from '../../../model/errors';
import { hasEvents } from '../../../model/job';
import { exportKindOf, isIncremental } from '../../../model/export-kind';
import { FATE, IS_RAGGED, resolveKeyProblems, type Suspects } from '../../../scd2/key-problems';
import { rowIdentityOf, timeFault, withIdentity } from '../../../scd2/own-time';
import { knownEvents, withTombstones } from '../../../scd2/replay-events';
import { orderOfRivals } from '../../../scd2/keep-latest';
import { withoutTruncates } from '../../../scd2/truncate-marker';
import {
  inheritedColumns,
  isUnchanged,
  UNCHANGED,
  unchangedCellsOf,
  withValuesOfPassedRows,
} from '../../../scd2/unchanged-cells';
import type { Engine, Table } from '../../../sql/engine';
import { id, sql, type Sql, unionAll } from '../../../sql/sql';
import type { LoadedRun } from '../../../staging/run-state';
import { sensitiveInReferences } from '../../../staging/sensitive-references';
import { comparedRows, isDeleteMarker, readStaged, tableForExport } from '../../../staging/staged-rows';
import {
  ALL_KEYS,
  type Bucket,
  erasedListOf,
  namesOf,
  sameKey,
  UNCHANGED_CELLS,
  withoutKeysIn,
  workingName,
} from '../../../table';
import { readReferences } from '../../shared/checks';
import type { StepContext } from '../../shared/context';
import { keysInDoubt } from '../unchanged/keys-in-doubt';

/** Whether the row is the one that counts for its key, as opposed to a duplicate or a row with a bad key. */
export const STANDS = id(workingName('stands'));

/** The export's rows, after repeated, null and unreadable keys have been dealt with. */
export interface KeyedRows {
  /** The keys that are repeated, null or otherwise in question, with their rows. Undefined if there are none. */
  suspects?: Suspects;
  /**
   * Every line that could be split into fields, with `STANDS`, and `UNREAD`, which says what could not be parsed in it.
   */
  rows: Sql;
  /** The same `rows` without the columns in `lacking`, which are slow to read. Undefined if no column is. */
  narrow?: MeasureOptions['narrow'];
}

/** `run` must be narrowed to `bucket` (see `loadShare`), or be the whole run if `bucket` is `ALL_KEYS`. */
export async function readKeyedRows(engine: Engine, run: LoadedRun, bucket: Bucket): Promise<KeyedRows> {
  const { job } = run;
  const loaded = withoutTruncates(job, await readStaged(engine, run, run.source), run.startedAt);
  const identity = rowIdentityOf(job, run.key);
  const identified = withIdentity(job, loaded);
  const lacking = costlyColumns(run);
  const columns = loaded.columns.filter(({ name }) => !hasName(lacking, name));
  const narrow =
    lacking.length > 0 ? withIdentity(job, await readStaged(engine, run, { ...run.source, columns })) : undefined;
  const keepLatest = await orderOfRivals(engine, job, loaded);
  const found = await resolveKeyProblems(engine, identified, identity, {
    narrowRows: (await keysInDoubt(engine, run)) ?? narrow?.rows,
    keepLatest,
    stored: keepLatest.length > 0 ? await storedForKeepLatest(engine, run, bucket, identified.rows) : undefined,
    timeFault: timeFault(job, loaded.columns, run.startedAt),
  });
  const suspects =
    found &&
    (await withValuesOfPassedRows(engine, job, { columns: loaded.columns, identity, order: keepLatest }, found));
  function resolved(rows: Sql, names: Sql[]): Sql {
    const plain = sql`SELECT ${names}, ${id(UNREAD)}, true AS ${STANDS} FROM ${withoutKeysIn(rows, suspects?.keys, identity)}`;
    if (!suspects) return sql`(${plain})`;
    const judged = sql`SELECT ${names}, ${id(UNREAD)}, ${FATE} = 'stands' AS ${STANDS}
      FROM ${suspects.rows} WHERE NOT ${IS_RAGGED}`;
    return unionAll([plain, judged]);
  }
  return {
    suspects,
    rows: await withUnchangedCells(engine, run, bucket, resolved(identified.rows, namesOf(loaded.columns))),
    narrow: narrow && { rows: resolved(narrow.rows, namesOf(columns)), lacking },
  };
}

/**
 * Adds `UNCHANGED` to the rows of a partial export. The nulls of a new key keep no value, so the checks judge them. That
 * is not known of an event, since an earlier one may still come, nor of a key that the job's `target` may have.
 */
async function withUnchangedCells(engine: Engine, run: LoadedRun, bucket: Bucket, rows: Sql): Promise<Sql> {
  const { job, key } = run;
  if (!isIncremental(job)) return rows;
  const cells = unchangedCellsOf(job, id('e', UNREAD));
  if (!job.ignoreNullUpdates || hasEvents(job) || job.target || job.checks.length === 0) {
    return sql`(SELECT *, ${cells} AS ${UNCHANGED} FROM ${rows} e)`;
  }
  const current = await (await tableForExport(engine, run)).currentRows(bucket);
  return sql`(SELECT e.*, CASE WHEN s._is_current THEN ${cells} END AS ${UNCHANGED} FROM ${rows} e
    LEFT JOIN (SELECT ${namesOf(key.columns)}, true AS _is_current FROM ${current.rows}) s ON ${sameKey(key, 'e', 's')})`;
}

/** For the checks. A cell that has taken its value from another row of the export is judged like any other. */
function unchangedCellsFor({ job, source }: LoadedRun): BindContext['unchangedCells'] {
  if (!isIncremental(job)) return undefined;
  const inherited = inheritedColumns(job, source.columns);
  return {
    listedIn: UNCHANGED_CELLS,
    isIn: (column) =>
      findColumn(inherited, column.name) ? sql`(${id(column.name)} IS NULL AND ${isUnchanged(column)})` : sql`false`,
  };
}

/**
 * The columns that are slow to read. A run may take the rows that have not changed from its table, and not parse them
 * again. The export's values of ignored columns must then be joined to those rows. A query that needs none of these
 * columns saves that join. The `valid-from` column is not listed, since it identifies an event.
 */
function costlyColumns({ job, source: { borrowed } }: LoadedRun): string[] {
  const ignored = borrowed?.kind === 'stored-rows' ? borrowed.ignoredValues.columns : [];
  return ignored.map(({ name }) => name).filter((name) => !hasName([job.validFrom ?? ''], name));
}

/**
 * The stored rows or events that `keep-latest` compares the export's rows with. A full export always wins, so it has
 * none.
 */
async function storedForKeepLatest(
  engine: Engine,
  run: LoadedRun,
  bucket: Bucket,
  rows: Sql,
): Promise<Sql | undefined> {
  const { job, key } = run;
  const { kind } = exportKindOf(job);
  if (kind !== 'partial' && kind !== 'events') return undefined;
  const table = await tableForExport(engine, run);
  const logged = await table.loggedEvents(bucket);
  return kind === 'events'
    ? knownEvents(rowIdentityOf(job, key), rows, { rowVersions: await table.rowVersions(bucket), logged })
    : withTombstones((await table.currentRows(bucket)).rows, logged, key);
}

/**
 * A row from a `--mend` file must also be unique among the stored rows, which take the place of the rest of its
 * export.
 */
async function withStoredRowsForMend(engine: Engine, run: LoadedRun, rows: Sql): Promise<Sql> {
  if (run.subject.kind !== 'mend') return rows;
  const stored = withoutKeysIn((await comparedRows(engine, run, ALL_KEYS)).rows, rows, run.key);
  return unionAll([sql`FROM ${rows}`, sql`SELECT *, true AS ${STANDS} FROM ${stored}`]);
}

/**
 * Aggregate checks see repeated rows too. Row checks look only at the rows that could be accepted. `readWhole` reads
 * all buckets, for the checks that need them. `unstaged` adds references that are not in the run's folder yet.
 */
export async function bindRunChecks(
  { engine, loaded }: StepContext,
  run: LoadedRun,
  readWhole: () => Promise<KeyedRows>,
  unstaged: Record<string, Table> = {},
): Promise<BoundChecks> {
  const { job, asOf, baselines, buckets, source, schema, sensitive } = run;
  const columns = withValueFormats(source.columns, source.spellings);
  const marker = isDeleteMarker(run);
  let whole: Sql | undefined;
  return bindChecks(engine, job.checks, {
    columns,
    asOf,
    baselines,
    sensitive,
    definitions: loaded.extensions.checks,
    key: job.key,
    sensitiveInReferences: await sensitiveInReferences(job),
    hasErasedKeys: Boolean(erasedListOf(run.base?.record)?.rows),
    references: { ...(await readReferences(engine, run)), ...unstaged },
    wholeRows: async () => (whole ??= await withStoredRowsForMend(engine, run, (await readWhole()).rows)),
    rowChecksWhere: marker ? sql`${STANDS} AND NOT ${marker}` : STANDS,
    unchangedCells: unchangedCellsFor(run),
    gone: columnsNotIn([...schema.columns, ...columnsNotIn(run.foreseen ?? [], schema.columns)], columns),
    bucketKey: buckets > 1 ? job.key : undefined,
    inferred: source.untyped,
  }).catch((error: unknown) => {
    const [gone] = schema.missing;
    const [added] = schema.added;
    if (!(error instanceof InputError) || gone === undefined || added === undefined) throw error;
    const setting = `rename: { ${quoteNames([added])}: ${quoteNames([gone])} }`;
    throw new InputError(
      `${error.safeMessage}\nIf the export has renamed a column, add to the job's source: ${setting}`,
    );
  });
}
