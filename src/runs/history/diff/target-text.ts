// A job with `apply` writes its changes to its target, a table in the user's database. A column may be typed in the job
// and text in the target. This file decides which text is compared with such a column and written to it, so that the
// target gets the export's own text and not a reformatted value. A bucket is the rows whose keys fall in one range of
// hashes.
import { bindEquality } from '../../../compare/equality';
import { convert, type TextReadingOptions } from '../../../datasets/convert';
import { optionFor } from '../../../datasets/typing/detected-format';
import { BLANKS_AMBIGUOUS, verbatimName } from '../../../datasets/verbatim';
import { comparatorsOfRun } from '../../../jobs/pinned-comparators';
import { columnsNotIn, findColumn, hasName, quoteNames, sameName } from '../../../model/columns';
import { BOOLEAN, type Column, isNested, TEXT } from '../../../model/data-type';
import { InputError } from '../../../model/errors';
import { keepLatestNames } from '../../../model/export-kind';
import { hasEvents } from '../../../model/job';
import { bindChangeRules, roleOf, targetName } from '../../../scd2/change-rules';
import { keysMatch } from '../../../scd2/change-set';
import type { Engine, Table } from '../../../sql/engine';
import { and, id, sql, type Sql } from '../../../sql/sql';
import { readBucketFiles } from '../../../staging/bucket-files';
import { datasetForBucket, readStaged } from '../../../staging/staged-rows';
import type { Share } from '../../../staging/state-file';
import { canonicalText, keyValues, namesOf, sameKey } from '../../../table';
import type { StepContext } from '../../shared/context';

/** The run's state, narrowed to one bucket of keys. */
type Run = Share<'checked'>;

/**
 * The export's rows, with the export's original text in the columns that are text in the target. The job's own table
 * keeps the typed values.
 */
export async function withTargetText(context: StepContext, run: Run, exported: Table, target: Table): Promise<Table> {
  const { engine } = context;
  const { job } = run;
  if (!job.apply) return exported;
  const inBoth = exported.columns.filter(
    ({ name, type }) =>
      findColumn(target.columns, name)?.type.kind === 'text' && !isNested(type) && type.kind !== 'binary',
  );
  const { staged, verbatim } = await readVerbatim(engine, run, inBoth);
  // A `--mend` file (corrected rows of the quarantine) has typed values in this tool's format, and has no empty text.
  // Neither may replace the target's text.
  const isMend = run.subject.kind === 'mend';
  const texts = isMend ? inBoth : verbatim;
  if (texts.length === 0) return exported;
  const { isAmbiguous } = await engine.one<{ isAmbiguous: boolean }>(
    sql`SELECT coalesce(bool_or(${id(BLANKS_AMBIGUOUS)}), ${isMend && !job.source['keep-empty']}) AS "isAmbiguous" FROM ${staged}`,
  );

  const identifies = ({ name }: Column): boolean => hasName([...job.key, ...job.scope], name);
  for (const column of verbatim.filter(identifies)) {
    await refuseReformattedKey(engine, staged, column);
    if (isAmbiguous) await refuseEmptyKey(engine, target, column);
  }
  const replaced = texts.filter((column) => !identifies(column));
  if (replaced.length === 0) return exported;

  const values: Sql[] = [];
  for (const column of replaced) {
    values.push(sql`${await textToWrite(context, run, column, isAmbiguous)} AS ${id(column.name)}`);
  }
  const keys = await bindChangeRules(engine, target.columns, run.key.columns, job);
  // Of the rows that share a key, these columns tell which one was accepted.
  const order = [...keepLatestNames(job), job.validFrom].flatMap(
    (name) => findColumn(run.source.columns, name ?? '') ?? [],
  );
  const sameRow = order.map(({ name }) => sql`${id('later', name)} IS NOT DISTINCT FROM ${id('cells', name)}`);
  const mayRepeat = run.checked.suspects !== undefined || hasEvents(job);
  const cells = mayRepeat
    ? sql`(SELECT DISTINCT ON (${[...keyValues(run.key), ...namesOf(order)]}) * FROM ${staged}
        ORDER BY ${replaced.map(({ name }) => id(verbatimName(name)))})`
    : staged;
  return {
    columns: exported.columns.map((column) => (replaced.includes(column) ? { ...column, type: TEXT } : column)),
    rows: sql`(SELECT later.* REPLACE (${values}) FROM ${exported.rows} later
      LEFT JOIN ${cells} cells ON ${and([sameKey(run.key, 'later', 'cells'), ...sameRow])}
      LEFT JOIN ${target.rows} earlier ON ${keysMatch(keys)})`,
  };
}

/** The bucket's staged rows with the cells' own text. `verbatim` lists those of `columns` for which it was staged. */
async function readVerbatim(engine: Engine, run: Run, columns: Column[]): Promise<{ staged: Sql; verbatim: Column[] }> {
  const source = datasetForBucket(run.source, run.bucket);
  const layouts: typeof source.layouts = [];
  const found: Column[] = [];
  for (const layout of source.layouts.filter(({ files }) => files.length > 0)) {
    const all = await engine.describe(await readBucketFiles(engine, run.job.table, layout.files));
    const added = columnsNotIn(all, layout.columns);
    layouts.push({ ...layout, columns: [...layout.columns, ...added] });
    found.push(...added);
  }
  const wanted = [
    ...source.columns,
    ...columns.map(({ name }) => ({ name: verbatimName(name), type: TEXT })),
    { name: BLANKS_AMBIGUOUS, type: BOOLEAN },
  ];
  const { rows } = await readStaged(engine, run, { ...source, columns: wanted, layouts });
  return { staged: rows, verbatim: columns.filter(({ name }) => findColumn(found, verbatimName(name))) };
}

/**
 * SQL for the text to write. It uses the aliases `later` (the accepted row), `cells` (its staged row) and `earlier`
 * (the target's row).
 */
async function textToWrite(
  { engine, loaded }: StepContext,
  run: Run,
  column: Column,
  areBlanksAmbiguous: boolean,
): Promise<Sql> {
  const { job } = run;
  const { name, type } = column;
  const typedValue = id('later', name);
  const stored = id('earlier', name);
  // The row of an event may come from an earlier export, whose text is no longer known.
  const cell = sql`(CASE WHEN ${id('cells', name)} IS NOT DISTINCT FROM ${typedValue} THEN ${id('cells', verbatimName(name))} END)`;
  // Some exporters write null as "", and others write empty text as a bare field. So a blank leaves a null or empty
  // target value as it is.
  const inTarget = sql`NOT ${and(job.key.map((part) => sql`${id('earlier', part)} IS NULL`))}`;
  const bothBlank = sql`${areBlanksAmbiguous} AND ${inTarget} AND coalesce(${cell}, '') = '' AND coalesce(${stored}, '') = ''`;
  const blank = sql`CASE WHEN ${bothBlank} THEN ${stored} WHEN ${cell} = '' AND ${!job.source['null-values']?.includes('')} THEN '' END`;
  if (type.kind === 'null') return blank;
  if (type.kind === 'text') return sql`coalesce(${typedValue}, ${blank})`;

  const theirs = { name: targetName(job.compare, name), type: TEXT };
  const equality = await bindEquality(engine, theirs, column, job.compare, comparatorsOfRun(job, loaded.extensions));
  const isTolerated = equality.approximate && roleOf(job, name) === 'compared' && equality.equal(stored, typedValue);
  const isSameValue = sql`(${equality.identical(stored, typedValue)} OR ${convert(stored, TEXT, type, readingOf(run, name)).value} = ${typedValue})`;
  return sql`CASE WHEN ${typedValue} IS NULL THEN ${blank}
    WHEN ${isTolerated} OR (${cell} IS NULL AND ${isSameValue}) THEN ${stored}
    ELSE coalesce(${cell}, ${typedValue}::VARCHAR) END`;
}

/**
 * The format of the column in the job's exports, which is also that of the text that earlier runs wrote to the target.
 */
function readingOf({ job, previous }: Run, name: string): TextReadingOptions {
  const detected = (previous?.habits ?? []).filter(({ column }) => sameName(column, name));
  const options = detected.flatMap((format) => optionFor(format) ?? []);
  return { ...Object.fromEntries(options.map(({ option, value }) => [option, value])), ...job.source };
}

/**
 * Rows are matched and bucketed by the typed key. A key whose text would change when it is typed would miss its row in
 * the target.
 */
async function refuseReformattedKey(engine: Engine, staged: Sql, { name, type }: Column): Promise<void> {
  if (type.kind === 'text' || type.kind === 'null') return;
  const cell = id(verbatimName(name));
  const reformatted = sql`(FROM ${staged} WHERE ${cell} <> ${id(name)}::VARCHAR OR ${cell} <> ${canonicalText(id(name), type)} LIMIT 1)`;
  if ((await engine.count(reformatted)) === 0) return;
  throw new InputError(
    `${quoteNames([name])} identifies rows and is text in the target, but its type in the job would change how it is ` +
      `written. Declare it in the source with types: { ${JSON.stringify(name)}: string }.`,
  );
}

async function refuseEmptyKey(engine: Engine, target: Table, { name }: Column): Promise<void> {
  if ((await engine.count(sql`(FROM ${target.rows} WHERE ${id(name)} = '' LIMIT 1)`)) === 0) return;
  throw new InputError(
    `${quoteNames([name])} identifies rows and holds empty text in the target, but the export's empty fields are read ` +
      'as null, so those rows would be replaced. Set keep-empty: true in the source, and write empty text as "".',
  );
}
