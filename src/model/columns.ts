import { InputError } from './errors';

/** Columns match by name in any letter case. This is the form in which names are compared. */
export function foldName(name: string): string {
  return name.toLowerCase();
}

export function sameName(a: string, b: string): boolean {
  return foldName(a) === foldName(b);
}

export function hasName(names: readonly string[], name: string): boolean {
  const folded = foldName(name);
  return names.some((other) => foldName(other) === folded);
}

export function findColumn<C extends { name: string }>(columns: readonly C[], name: string): C | undefined {
  const folded = foldName(name);
  return columns.find((column) => foldName(column.name) === folded);
}

/** `findColumn` for many names. Searching a table of thousands of columns for each of them would take quadratic time. */
export function columnFinder<C extends { name: string }>(columns: readonly C[]): (name: string) => C | undefined {
  // The order is reversed so that the first column of a name wins.
  const byName = new Map(columns.toReversed().map((column) => [foldName(column.name), column]));
  return (name) => byName.get(foldName(name));
}

/** The columns whose names `others` does not have. */
export function columnsNotIn<C extends { name: string }>(
  columns: readonly C[],
  others: readonly { name: string }[],
): C[] {
  const findOther = columnFinder(others);
  return columns.filter(({ name }) => !findOther(name));
}

/**
 * Pairs the columns that both sides have. `map` pairs a name in `first` with a different name in `second`, which then
 * has no other partner.
 */
export function pairByName<C extends { name: string }>(
  first: readonly C[],
  second: readonly C[],
  map: Record<string, string> = {},
): [C, C][] {
  const findUnmapped = columnFinder(second.filter(({ name }) => !hasName(Object.values(map), name)));
  return first.flatMap((column): [C, C][] => {
    const mapped = Object.entries(map).find(([name]) => sameName(name, column.name))?.[1];
    const partner = mapped === undefined ? findUnmapped(column.name) : findColumn(second, mapped);
    return partner ? [[column, partner]] : [];
  });
}

export function quoteNames(names: readonly string[]): string {
  return names.map((name) => JSON.stringify(name)).join(', ');
}

/**
 * Finds the column or throws. For the message, `role` is the setting that names it, such as "The key", and `table` is
 * the dataset.
 */
export function requireColumn<C extends { name: string }>(
  columns: readonly C[],
  name: string,
  role: string,
  table: string,
): C {
  const column = findColumn(columns, name);
  if (column) return column;
  throw new InputError(
    `${role} names the column ${quoteNames([name])}, which ${table} does not have. ` +
      `Use one of its columns: ${quoteNames(columns.map((other) => other.name))}.`,
  );
}

/**
 * The error for a file that lacks a column which it must have. `listing` is a sentence with the file's column names. If
 * the file has lost its header, those are the values of its first row, so the `safeMessage`, which is what logs get,
 * leaves them out.
 */
export function missingFromFile(problem: string, listing: string): InputError {
  const advice =
    'Its names are not shown, since they are values if it has no header. ' +
    'If it has none, set header: false and name the columns. Otherwise check the name, or use "rename".';
  return new InputError(`${problem} ${listing}`, { safeMessage: `${problem} ${advice}` });
}

/**
 * As `requireColumn`, for a file that may lack a header. Its "names" would then be cell values, so the safe message
 * omits them.
 */
export function requireFileColumn<C extends { name: string }>(
  columns: readonly C[],
  name: string,
  role: string,
  file: string,
): C {
  const column = findColumn(columns, name);
  if (column) return column;
  throw missingFromFile(
    `${role} names the column ${quoteNames([name])}, which ${file} does not have.`,
    `Use one of its columns: ${quoteNames(columns.map((other) => other.name))}.`,
  );
}
