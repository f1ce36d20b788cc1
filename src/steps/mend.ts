// A quarantine file comes back from a person. It is in our own spelling or a spreadsheet's, and not in the exporter's.
import { DQ_ERRORS } from '../checks/dq-errors';
import { checkRegistry } from '../checks/registry';
import type { LoadedJob } from '../jobs/load-job';
import { findColumn, hasName, quoteNames, sameName } from '../model/columns';
import { type Column, TEXT } from '../model/data-type';
import { type DatasetSpec, UNREAD } from '../model/dataset';
import { InputError } from '../model/errors';
import type { Job } from '../model/job';
import { plural } from '../model/text';
import type { Engine, Table } from '../sql/engine';
import { and, id, sql, type Sql } from '../sql/sql';
import { noRows } from '../sql/types';
import { NIGHTS } from '../staging/quarantine';
import type { DiffedRun } from '../staging/run-state';
import { readChanges, readStaged } from '../staging/staged-rows';
import { ALL_KEYS } from '../table/bucket';
import { namesOf, withoutKeysIn } from '../table/key';
import { previouslyWithheld } from './check/withheld-keys';

/** The file's own `_unread`, under a name that the loader lets in. */
export const WAS_UNREAD: Column = { name: `${UNREAD}_before`, type: TEXT };

const MARKS = [DQ_ERRORS, NIGHTS.name, WAS_UNREAD.name];

/** What speaks of a whole export, such as its least number of rows, would refuse every mend. */
export function mendingJob({ job, extensions }: LoadedJob): Job {
  const registry = checkRegistry(extensions.checks);
  return {
    ...job,
    extract: job.extract === 'full' ? 'excerpt' : job.extract,
    scope: [],
    checks: job.checks.filter(({ check }) => registry.get(check)?.level === 'row'),
    guards: { ...job.guards, maxQuarantined: false, unreadableKey: false, emptyExport: false },
  };
}

/** Of the source's options, only the declared types still hold. */
export function mendedDataset({ source }: Job, path: string): DatasetSpec {
  const renames = Object.entries(source.rename ?? {});
  const renamed = ([name, type]: [string, string]): [string, string] => [
    renames.find(([from]) => sameName(from, name))?.[1] ?? name,
    type,
  ];
  const { types } = source;
  return {
    path,
    types: typeof types === 'object' ? Object.fromEntries(Object.entries(types).map(renamed)) : types,
    'keep-empty': /\.[ct]sv$/i.test(path) ? source['keep-empty'] : undefined,
    rename: { [UNREAD]: WAS_UNREAD.name },
  };
}

/** The loaded file as an export. `known` are the columns that an export may have. */
export function withoutMarks({ columns: all, rows }: Table, known: readonly string[], path: string): Table {
  const columns = all.filter(({ name }) => !hasName(MARKS, name));
  const foreign = columns.map(({ name }) => name).filter((name) => !hasName(known, name));
  if (foreign.length > 0) {
    throw new InputError(
      `${path} has ${quoteNames(foreign)}, which the table lacks. A mend adds no column, so remove it.`,
    );
  }
  // `--escape-formulas` has put an apostrophe there.
  const unescaped = ({ name, type }: Column): Sql =>
    type.kind === 'text' && /\.[ct]sv$/i.test(path)
      ? sql`regexp_replace(${id(name)}, ${"^'([=+\\-@\\t\\r\\n])"}, ${'\\1'}) AS ${id(name)}`
      : id(name);
  const unread = findColumn(all, WAS_UNREAD.name) ? sql`coalesce(${id(UNREAD)}, ${stillUnread(columns)})` : id(UNREAD);
  return { columns, rows: sql`(SELECT ${columns.map(unescaped)}, ${unread} AS ${id(UNREAD)} FROM ${rows})` };
}

/** A cell that could not be read was written empty. While nobody has filled it, it must not pass for a null. */
function stillUnread(columns: readonly Column[]): Sql {
  const was = id(WAS_UNREAD.name);
  const nulls = columns.map(({ name }) => sql`CASE WHEN ${id(name)} IS NULL THEN lower(${name}) END`);
  const empty = sql`list_filter([${nulls}], lambda name: name IS NOT NULL)`;
  const misfits = sql`list_filter(json_extract(${was}, '$.misfits[*]'), lambda misfit: list_contains(${empty}, lower(misfit ->> 'column')))`;
  const edited = sql`to_json({ragged: {text: ${was}, message: 'Fill in the cells, and clear "_unread".'}})::VARCHAR`;
  return sql`CASE
    WHEN coalesce(trim(${was}), '') = '' OR ${and(namesOf(columns).map((name) => sql`${name} IS NOT NULL`))} THEN NULL
    WHEN NOT json_valid(${was}) THEN ${edited}
    WHEN json_exists(${was}, '$.ragged') THEN ${was}
    WHEN len(${misfits}) > 0 THEN to_json({misfits: ${misfits}})::VARCHAR END`;
}

/** Holds a mend that is out of date, or whose keys a spreadsheet has changed. */
export async function judgeMend(engine: Engine, run: DiffedRun): Promise<{ tripped: string[]; warnings: string[] }> {
  const { subject, key, job, previous } = run;
  if (subject.kind !== 'mend') return { tripped: [], warnings: [] };
  const changes = await readChanges(
    engine,
    run,
    run.diffed.map(({ own }) => own),
  );
  const withheld = (await previouslyWithheld(engine, run, ALL_KEYS)) ?? noRows(key.columns);
  const foreign = withoutKeysIn(changes, withheld, key);
  const loosely = (alias: string): Sql =>
    sql`[${namesOf(key.columns, alias).map((name) => sql`ltrim(${name}::VARCHAR, '0')`)}]`;
  const isSuspect = sql`(_etl_flag <> 'I' OR ${loosely('r')} IN (SELECT ${loosely('w')} FROM ${withheld} w))`;
  const [all, suspects] = [
    await engine.count(foreign),
    await engine.count(sql`(FROM ${foreign} r WHERE ${isSuspect})`),
  ];
  const untouched = await engine.count(withoutKeysIn(withheld, (await readStaged(engine, run, run.source)).rows, key));
  const unless = (count: number, text: string): string[] => (count > 0 ? [text] : []);
  return {
    tripped: unless(
      suspects,
      `stale-mend: ${plural(suspects, 'row')} of the file would replace a row of ${job.name} that is not in quarantine, or lost ` +
        'the leading zeros of a key. A newer export may have mended it. The report shows the changes.',
    ),
    warnings: [
      ...unless(
        all - suspects,
        `${plural(all - suspects, 'new row has', 'new rows have')} a key that was not in quarantine. The next full export that lacks it deletes it.`,
      ),
      ...unless(
        untouched,
        `${plural(untouched, 'other key stays', 'other keys stay')} in quarantine. See "quarantine --version ${previous?.version}", or an earlier one.`,
      ),
    ],
  };
}
