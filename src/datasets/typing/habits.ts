import { type DataType, isInstant, isNumber } from '../../model/data-type';
import type { Habit } from '../../model/dataset';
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
): Omit<Habit, 'column'> | undefined {
  if (isInstant(type)) return dates.notation === 'iso' ? undefined : { reading: dates.notation, plain: false };
  if (!isNumber(type) || (numbers.notation === 'plain' && !shapes.some(({ marked }) => marked))) return undefined;
  if (numbers.notation !== 'plain') return { reading: numbers.notation, plain: false };
  return { reading: 'point', plain: delimiter !== ';' };
}

const OPTIONS = {
  'day-first': 'date-format',
  'month-first': 'date-format',
  point: 'decimal-separator',
  comma: 'decimal-separator',
} as const;

/** The option that would state the reading, with its value. */
export function optionFor({
  reading,
}: Habit): { option: 'date-format' | 'decimal-separator'; value: string } | undefined {
  if (reading === 'unsure' || reading === 'mixed' || reading === 'evident') return undefined;
  return { option: OPTIONS[reading], value: reading === 'point' ? '.' : reading === 'comma' ? ',' : reading };
}
