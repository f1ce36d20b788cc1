import type { ControlTotals, Totals } from '../../model/comparison-result';
import { formatCount, harmless, plural } from '../../model/text';
import { type Cell, textTable } from '../text-table';
import { valueText } from '../values';
import { section } from './layout';

const LISTED_GROUPS = 20;

export function totalsText({ groups, ...overall }: ControlTotals): string {
  const lines = ({ rows, sums }: Totals): Cell[][] =>
    [{ column: '(rows)', ...rows }, ...sums].map(({ column, base, compare, difference }) =>
      [column, base, compare, difference].map(String),
    );
  const header = ['Total', 'Base', 'Compare', 'Difference'];
  const listed = groups?.listed.slice(0, LISTED_GROUPS) ?? [];
  return section(
    'Control Totals',
    textTable(header, lines(overall)),
    groups !== undefined &&
      harmless(
        `By ${groups.by.join(', ')}: totals differ in ${formatCount(groups.unequal)} of ${plural(groups.count, 'group')}.`,
      ) + (groups.count > listed.length ? ` These are the first ${listed.length}, with those that differ on top.` : ''),
    groups !== undefined &&
      textTable(
        [...groups.by, ...header],
        listed.flatMap((totals) =>
          lines(totals).map((line) => [...groups.by.map((name) => valueText(totals.group[name])), ...line]),
        ),
      ),
  );
}
