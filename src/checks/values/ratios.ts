import { z } from 'zod';
import { columnName } from '../../config/schemas';
import { ratio } from '../parameters';
import { Exact } from './numbers';

export const ratioParameters = z.object({ column: columnName, 'min-ratio': ratio });

/** Holds `part / whole` against the least that is allowed, without rounding. `ifEmpty` stands in for 0 / 0. */
export function judgeRatio(
  part: number,
  whole: number,
  least: number,
  ifEmpty: number,
): { passed: boolean; actual: number } {
  if (whole === 0) return { passed: ifEmpty >= least, actual: ifEmpty };
  return { passed: Exact.mul(least, whole).lte(part), actual: part / whole };
}
