import type { Totals } from '../model/comparison-result';

export const TOTALS_HEADER = ['Total', 'Base', 'Compare', 'Difference'];

/** A line for the count of rows, and one for each sum. */
export function totalsLines({ rows, sums }: Totals): string[][] {
  return [{ column: '(rows)', ...rows }, ...sums].map(({ column, base, compare, difference }) =>
    [column, base, compare, difference].map(String),
  );
}
