// Decides for each column how an earlier row is compared with a later one. The later rows come from the export. The
// earlier rows come from the target, which is the job's latest version unless the job names another dataset.
import type { Comparator } from '../compare/comparator';
import { bindEquality } from '../compare/equality';
import { bindKey } from '../compare/key';
import { isJsonColumn } from '../datasets/declared-json';
import type { DatasetSpec } from '../model/dataset';
import { sequenceColumns } from '../model/export-kind';
import { folded, trimmed } from '../sql/text';
import { columnFinder, hasName, sameName } from '../model/columns';
import type { CompareRules } from '../model/compare-rules';
import { type Column, type DataType, isExactNumber, JSON_TEXT, NULL, sameType, typeName } from '../model/data-type';
import { InputError } from '../model/errors';
import type { Job } from '../model/job';
import type { Engine } from '../sql/engine';
import { sql, type Sql } from '../sql/sql';
import { canonicalText } from '../table';

/** How one column is compared between the earlier rows (`before`) and the later rows (`after`). */
export interface ColumnRule {
  /** The column with its type in the earlier rows. It has the later rows' name, and the type `null` if they added it. */
  before: Column;
  after: Column;
  /** A difference in a `compared` column starts a new row version. An `overwrite` column is updated in place. */
  role: 'key' | 'compared' | 'ignored' | 'overwrite';
  /** SQL that is true if the two values count as equal, and otherwise false. It is never null. */
  same(before: Sql, after: Sql): Sql;
}

export interface ChangeSettings {
  /** The names of the key's columns. */
  key: readonly string[];
  compare: CompareRules;
  /** The columns that are updated in place, without a new row version (SCD Type 1). */
  overwrite: readonly string[];
  /** The user's own tests of equality. */
  comparators?: readonly Comparator[];
  /** The job's source, which may declare columns as `json`. A table's own types do not say so, since it stores text. */
  source?: Pick<DatasetSpec, 'types' | 'rename'>;
}

/** The name that the target has for one of the source's columns. */
export function targetName({ map = {} }: CompareRules, name: string): string {
  return Object.entries(map).find(([, source]) => sameName(source, name))?.[0] ?? name;
}

export function roleOf({ key, compare, overwrite }: ChangeSettings, name: string): ColumnRule['role'] {
  if (hasName(key, name)) return 'key';
  if (hasName(overwrite, name)) return 'overwrite';
  return [name, targetName(compare, name)].some((each) => hasName(compare.ignore ?? [], each)) ? 'ignored' : 'compared';
}

/**
 * The columns that are updated in place, without a new row version. If a `keep-latest` column (whose highest value
 * marks the newest row of a key) is ignored, it is among them: otherwise its stored value would fall behind, and an
 * older row could pass for a newer one.
 */
export function overwrittenColumns(job: Job): string[] {
  return [...job.overwrite, ...sequenceColumns(job).filter((name) => roleOf(job, name) === 'ignored')];
}

/** A rule for each of `afterColumns`. A column that `beforeColumns` lacks counts as null there. */
export async function bindChangeRules(
  engine: Engine,
  beforeColumns: readonly Column[],
  afterColumns: readonly Column[],
  settings: ChangeSettings,
): Promise<ColumnRule[]> {
  const findBefore = columnFinder(beforeColumns);
  const rules: ColumnRule[] = [];
  for (const { name, type } of afterColumns) {
    const before = { name, type: findBefore(name)?.type ?? NULL };
    const after = { name, type };
    const role = roleOf(settings, name);
    // The job may set a tolerance under the target's name for the column.
    const base = { ...before, name: targetName(settings.compare, name) };
    const compared =
      type.kind === 'text' && isJsonColumn(settings.source ?? {}, name) ? { name, type: JSON_TEXT } : after;
    const same =
      role === 'key' ? joinOn(base, after, settings.compare) : await equalOn(engine, base, compared, role, settings);
    rules.push({ before, after, role, same });
  }
  return rules;
}

function joinOn(before: Column, after: Column, compare: CompareRules): ColumnRule['same'] {
  const from = before.type;
  const to = after.type;
  const { base, other } = bindKey(before, after, compare);
  if (sameType(from, to) || (isExactNumber(from) && isExactNumber(to)) || [from.kind, to.kind].includes('null')) {
    return (a, b) => sql`${base(a)} IS NOT DISTINCT FROM ${other(b)}`;
  }
  // Rows are divided into buckets by the hash of their key's canonical text, and only rows in one bucket are joined. So
  // keys of different types must be matched by that text too.
  const rules = { ignoreSpaces: compare.ignoreSpaces };
  return (a, b) => sql`${matchingText(a, from, rules)} IS NOT DISTINCT FROM ${matchingText(b, to, rules)}`;
}

/** A value as text that is the same for equal values of any type. */
export function matchingText(value: Sql, type: DataType, { ignoreCase, ignoreSpaces }: CompareRules): Sql {
  const text = ignoreSpaces ? trimmed(canonicalText(value, type)) : canonicalText(value, type);
  return ignoreCase ? folded(text) : text;
}

async function equalOn(
  engine: Engine,
  before: Column,
  after: Column,
  role: ColumnRule['role'],
  { compare, comparators }: ChangeSettings,
): Promise<ColumnRule['same']> {
  if (role === 'ignored') return () => sql`true`;
  const equality = await bindEquality(engine, before, after, compare, comparators);
  if (!equality.comparable) {
    throw new InputError(
      `The column "${after.name}" is ${typeName(after.type)} in the export and ${typeName(before.type)} in the target, ` +
        'which cannot be compared. Declare one type for both with "types", or ignore the column.',
    );
  }
  // An overwrite adds no row version, so there is no reason to tolerate a small difference and keep the old value.
  return role === 'overwrite' ? equality.identical : equality.equal;
}
