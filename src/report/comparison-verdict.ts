import type { ComparisonResult } from '../model/comparison-result';
import { plural } from '../model/text';

/** The outcome in one sentence. */
export function comparisonVerdict(result: ComparisonResult): string {
  const { rows, columns } = result;
  if (result.matches) return `The datasets match: ${plural(rows.equal, 'row')}.`;
  const findings: [number, string, string][] = [
    [rows.unequal, 'unequal row', ''],
    [rows.onlyInBase, 'row', ' only in base'],
    [rows.onlyInCompare, 'row', ' only in compare'],
    [rows.unpairedInBase + rows.unpairedInCompare, 'repeated row', ' without a partner'],
    [result.columnsOnlyInBase.length, 'column', ' only in base'],
    [result.columnsOnlyInCompare.length, 'column', ' only in compare'],
    [columns.filter((column) => !column.comparable).length, 'column', ' that cannot be compared'],
  ];
  const list = findings.flatMap(([count, noun, rest]) => (count > 0 ? [plural(count, noun) + rest] : [])).join(', ');
  const subset = result.subset ? ' Compare is a subset of base.' : '';
  return `The datasets differ${result.passed ? ', within what is allowed' : ''}: ${list}.${subset}`;
}
