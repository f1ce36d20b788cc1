import type { CompareRules } from '../../model/compare-rules';

/** One word of a POSIX shell. */
function word(text: string): string {
  return /^[\w.=][\w.=-]*$/.test(text) ? text : `'${text.replaceAll("'", String.raw`'\''`)}'`;
}

/** A remedy as flags of `reconcile compare`. */
export function asFlags(rules: CompareRules): string {
  const byColumn = (flag: string, setting: unknown): string[] =>
    Object.entries(setting ?? {}).map(([name, value]) => `${flag} ${word(`${name}=${String(value)}`)}`);
  const known = (rules.knownDifferences ?? []).flatMap(({ columns = [], transformation, flags }) =>
    columns.map((name) => `${flags ? '--known-null' : '--known'} ${word(`${name}=${transformation}`)}`),
  );
  return [
    ...(rules.ignoreCase ? ['--ignore-case'] : []),
    ...(rules.ignoreSpaces ? ['--ignore-spaces'] : []),
    ...byColumn('--abs-tol', rules.absTol),
    ...byColumn('--rel-tol', rules.relTol),
    ...byColumn('--time-tol', rules.timeTol),
    ...known,
    ...(rules.ignore ?? []).map((name) => `--ignore ${word(name)}`),
  ].join(' ');
}
