import { foldName, hasName, quoteNames } from '../model/columns';
import { BIGINT, BOOLEAN, type Column, TEXT, TIMESTAMPTZ } from '../model/data-type';
import { InputError } from '../model/errors';

/** One of the user's columns in a job's table. */
export interface TableColumn extends Column {
  /** Its name in the Delta table, which forbids some characters. */
  stored: string;
}

/** What the table holds beside the user's columns. */
export const SCD_COLUMNS: readonly Column[] = [
  { name: '_valid_from', type: TIMESTAMPTZ },
  { name: '_valid_to', type: TIMESTAMPTZ },
  { name: '_is_current', type: BOOLEAN },
  { name: '_from_version', type: BIGINT },
  { name: '_to_version', type: BIGINT },
  { name: '_etl_flag', type: TEXT },
  { name: '_is_deleted', type: BOOLEAN },
];

const RESERVED = [
  ...SCD_COLUMNS.map((column) => column.name),
  ...['_before', '_changed_columns', '_dq_errors', '_dq_passed', '_withheld_nights'],
  // Delta's change feed adds these.
  ...['_change_type', '_commit_version', '_commit_timestamp'],
];

/** The start of the names that queries use for their own columns. */
const WORKING_PREFIX = '_reconcile_';

export function workingName(name: string): string {
  return WORKING_PREFIX + name;
}

export function refuseReservedNames(columns: readonly Column[], what: string, reserved = RESERVED): void {
  const isReserved = (name: string): boolean => hasName(reserved, name) || foldName(name).startsWith(WORKING_PREFIX);
  const clashes = columns.map((column) => column.name).filter(isReserved);
  if (clashes.length === 0) return;
  throw new InputError(
    `${what} has a column with a name that the history needs for itself: ${quoteNames(clashes)}. ` +
      `Give it another with "rename", such as rename: { ${clashes[0]}: source${clashes[0]} }.`,
  );
}

/** The table's columns after `added` have joined them. A stored name never changes once it is given. */
export function withColumns(existing: readonly TableColumn[], added: readonly Column[]): TableColumn[] {
  const taken = existing.map((column) => column.stored);
  const ownNames = added.map((column) => column.name);
  const named = added.map((column) => {
    const safe = column.name.replace(/[\s,;{}()=]/g, '_');
    const isFree = (name: string): boolean =>
      !hasName(taken, name) && !hasName(RESERVED, name) && (name === column.name || !hasName(ownNames, name));
    let stored = safe;
    for (let suffix = 2; !isFree(stored); suffix++) stored = `${safe}_${suffix}`;
    taken.push(stored);
    return { ...column, stored };
  });
  return [...existing, ...named];
}
