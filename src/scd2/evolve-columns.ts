// Schema evolution: works out the table's columns after an export that adds, lacks or retypes some.
import { columnFinder, columnsNotIn, hasName, quoteNames, sameName } from '../model/columns';
import { type Column, sameType, typeName, widerType } from '../model/data-type';
import { InputError } from '../model/errors';
import { storedType, type TableColumn, type VersionRecord, withColumns, withType } from '../table';

/** What an export does to the table's columns. */
export interface Evolution {
  /** The table's columns after the export. */
  columns: TableColumn[];
  /** Columns that the table did not have. Empty for the first version. */
  added: string[];
  /** Columns that the previous export had and this one lacks. */
  missing: string[];
  /** Columns whose stored type changes, so that every file is rewritten. */
  retyped: string[];
  /** A description of each change, for the report. */
  changes: string[];
}

/**
 * A stored column's type after this export: the declared type, or one that holds both. Undefined if no type holds
 * both.
 */
export function evolvedType(stored: Column, loaded: Column, declared: readonly string[]): Column['type'] | undefined {
  return hasName(declared, loaded.name) ? loaded.type : widerType(stored.type, loaded.type);
}

/**
 * `previous` is the table's latest version. `declared` names the columns whose type the job sets. `before` names the
 * columns of the export that precedes this one in time, which is not the latest version's if this export arrives out of
 * order.
 */
export function evolveColumns(
  previous: VersionRecord | undefined,
  exported: readonly Column[],
  declared: readonly string[],
  before = previous?.exportColumns ?? [],
): Evolution {
  const stored = previous?.columns ?? [];
  const findExported = columnFinder(exported);
  const added = columnsNotIn(exported, stored);
  const missing = before.filter((name) => !findExported(name));
  const evolved = stored.map((was) => {
    const loaded = findExported(was.name);
    const type = loaded ? evolvedType(was, loaded, declared) : was.type;
    if (type) return { was, is: sameType(was.type, type) ? was : withType(was, type) };
    throw new InputError(
      `The column "${was.name}" is ${typeName(was.type)} in the table and ${typeName(loaded?.type ?? was.type)} in the export. ` +
        'Declare the type that it should have, with "types" in the job\'s source.',
    );
  });
  const changed = evolved.filter(({ was, is }) => !sameType(was.type, is.type));
  return {
    columns: withColumns(
      evolved.map(({ is }) => is),
      added,
    ),
    added: previous ? added.map(({ name }) => name) : [],
    missing,
    retyped: changed.filter(({ was, is }) => !sameType(storedType(was), storedType(is))).map(({ is }) => is.name),
    changes: [
      ...(previous ? added : []).map(({ name, type }) => `added "${name}" (${typeName(type)})`),
      ...missing.map((name) => `"${name}" ${IS_MISSING}`),
      ...changed.map(({ was, is }) => `"${is.name}" went from ${typeName(was.type)} to ${typeName(is.type)}`),
    ],
  };
}

const IS_MISSING = 'is missing from the export';

/** Whether one of `changes` is to the table itself. A column that an export lacks stays in the table as it was. */
export function changesTableColumns(change: string): boolean {
  return !change.endsWith(IS_MISSING);
}

/**
 * Refuses a changed key. Returns the key's columns in the table's order, since the hash that assigns each row to a
 * bucket (a group of keys) depends on that order.
 */
export function requireUnchangedKey(previous: VersionRecord | undefined, key: string[]): string[] {
  if (!previous) return key;
  const same =
    key.length === previous.key.length && key.every((name) => previous.key.some((old) => sameName(old, name)));
  if (same) return previous.key;
  throw new InputError(
    `The key has changed from ${quoteNames(previous.key)} to ${quoteNames(key)}. The history is kept by the old key, ` +
      'and its rows cannot be told apart by the new one. Put the old key back, or give the job a new name to start a new table. ' +
      'To take the history along, write it with "reconcile timeline <job> --out all.parquet" before you rename the job, ' +
      'and then run "reconcile adopt <job> all.parquet". ' +
      'If only the column\'s name has changed in the export, use "rename" in the source.',
  );
}
