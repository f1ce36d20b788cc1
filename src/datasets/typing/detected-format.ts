import { type DataType, isInstant, isNumber } from '../../model/data-type';
import type { DetectedFormat } from '../../model/dataset';
import type { Findings } from './infer';

export function isMixed({ shapes }: Findings): boolean {
  const proves = (way: 'point' | 'comma' | 'dayFirst' | 'monthFirst', other: typeof way): boolean =>
    shapes.some((shape) => shape[way] && !shape[other]);
  return (
    (proves('point', 'comma') && proves('comma', 'point')) ||
    (proves('dayFirst', 'monthFirst') && proves('monthFirst', 'dayFirst'))
  );
}

/** Undefined where there is only one way to read the values. */
export function readingOf(
  { shapes, numbers, dates }: Findings,
  type: DataType,
  delimiter?: string,
): Omit<DetectedFormat, 'column'> | undefined {
  if (isInstant(type)) return dates.notation === 'iso' ? undefined : { reading: dates.notation, plain: false };
  if (!isNumber(type) || (numbers.notation === 'plain' && !shapes.some(({ marked }) => marked))) return undefined;
  if (numbers.notation !== 'plain') return { reading: numbers.notation, plain: false };
  return { reading: 'point', plain: delimiter !== ';' };
}

interface Statement {
  option: 'date-format' | 'decimal-separator';
  value: string;
}

const STATEMENTS: Partial<Record<DetectedFormat['reading'], Statement>> = {
  'day-first': { option: 'date-format', value: 'day-first' },
  'month-first': { option: 'date-format', value: 'month-first' },
  point: { option: 'decimal-separator', value: '.' },
  comma: { option: 'decimal-separator', value: ',' },
};

/** The option that would state the reading, with its value. */
export function optionFor({ reading }: DetectedFormat): Statement | undefined {
  return STATEMENTS[reading];
}
