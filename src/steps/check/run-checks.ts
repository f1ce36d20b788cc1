import { bindChecks, type BoundChecks } from '../../checks/bind';
import type { CheckDefinition } from '../../checks/definition';
import { findColumn, quoteNames } from '../../model/columns';
import { withSpellings } from '../../model/data-type';
import { UNREAD } from '../../model/dataset';
import { InputError, present } from '../../model/errors';
import { sequenceColumn } from '../../model/job';
import { FATE, IS_RAGGED, judgeKeys, type Suspects } from '../../scd2/judge-keys';
import { namesOf, withoutKeysIn } from '../../table/key';
import type { Engine, Table } from '../../sql/engine';
import { id, sql, type Sql, unionAll } from '../../sql/sql';
import { ALL_KEYS, type Bucket } from '../../table/bucket';
import { workingName } from '../../table/table-columns';
import { spellingsOf } from '../../staging/merge-parts';
import type { RunState } from '../../staging/run-state';
import {
  isDeleteMarker,
  keyOf,
  readExport,
  readStaged,
  readStored,
  sensitiveOf,
  shapeOf,
} from '../../staging/staged-rows';

/** Whether a row is the one that stands for its key. */
export const STANDS = id(workingName('stands'));

/** The export's rows once their keys are judged. */
export interface KeyedRows {
  suspects?: Suspects;
  /** Every line that could be split into fields, with `UNREAD` and `STANDS`. */
  rows: Sql;
}

export async function readKeyedRows(engine: Engine, state: RunState, bucket: Bucket): Promise<KeyedRows> {
  const { keepLatest } = state.job;
  const loaded = await readExport(engine, state, bucket);
  const key = keyOf(state);
  const suspects = await judgeKeys(
    engine,
    loaded,
    key,
    keepLatest ? findColumn(loaded.columns, keepLatest) : undefined,
    sequenceColumn(state.job) === undefined ? undefined : (await readStored(engine, state, bucket)).rows,
  );
  const plain = sql`SELECT *, true AS ${STANDS} FROM ${withoutKeysIn(loaded.rows, suspects?.keys, key)}`;
  if (!suspects) return { rows: sql`(${plain})` };
  const judged = sql`SELECT ${namesOf(loaded.columns)}, ${id(UNREAD)}, ${FATE} = 'stands' AS ${STANDS}
    FROM ${suspects.rows} WHERE NOT ${IS_RAGGED}`;
  return { suspects, rows: unionAll([plain, judged]) };
}

async function readReferences(engine: Engine, { job, references }: RunState): Promise<Record<string, Table>> {
  const tables: [string, Table][] = [];
  for (const [name, reference] of Object.entries(references)) {
    const staged = present(reference.staged, `the reference ${name}`);
    const { columns, rows } = await readStaged(engine, job.table, [staged], { columns: staged.columns });
    tables.push([name, { columns: withSpellings(columns, spellingsOf([staged])), rows }]);
  }
  return Object.fromEntries(tables);
}

/** Aggregate checks see repeated rows too. Row checks look only at the rows that could be accepted. */
export async function bindRunChecks(
  engine: Engine,
  state: RunState,
  definitions: readonly CheckDefinition[],
  known?: KeyedRows,
): Promise<BoundChecks> {
  const { job, asOf, baselines, buckets } = state;
  const columns = withSpellings(shapeOf(state).exported, spellingsOf(state.source.parts));
  const marker = isDeleteMarker(state);
  let whole = buckets === 1 ? known : undefined;
  return bindChecks(engine, job.checks, {
    ...{ columns, asOf, baselines, definitions, sensitive: sensitiveOf(state), key: job.key },
    references: await readReferences(engine, state),
    wholeRows: async () => (whole ??= await readKeyedRows(engine, state, ALL_KEYS)).rows,
    rowChecksWhere: marker ? sql`${STANDS} AND NOT ${marker}` : STANDS,
    gone: shapeOf(state).columns.filter(({ name }) => !findColumn(columns, name)),
    bucketKey: buckets > 1 ? job.key : undefined,
    inferred: state.source.parts.flatMap((part) => part?.untyped ?? []),
  }).catch((error: unknown) => {
    const [gone] = shapeOf(state).missing;
    const [added] = shapeOf(state).added;
    if (!(error instanceof InputError) || gone === undefined || added === undefined) throw error;
    const mend = `rename: { ${quoteNames([added])}: ${quoteNames([gone])} }`;
    throw new InputError(`${error.safeMessage}\nIf the export has renamed a column, add to the job's source: ${mend}`);
  });
}
