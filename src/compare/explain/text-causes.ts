import type { CompareRules } from '../../model/compare-rules';
import { plural } from '../../model/text';
import { sql, type Sql } from '../../sql/sql';
import { type Side, SIDES, type ValuePair } from '../plan';
import { folded, trimmed } from '../text';
import { type Cause, from, knownDifference, majority, opposite, SIDE_NAMES } from './cause';

/** Spaces around text that is compared with another type. */
export function paddingCauses(pair: ValuePair): Cause[] {
  const tidy = (side: Side, value: Sql): Sql => (pair[side].type.kind === 'text' ? trimmed(value) : value);
  if (!SIDES.some((side) => pair[side].type.kind === 'text')) return [];
  return [
    {
      cause: 'spaces',
      description: 'the values differ only in the spaces around them',
      holds: (a, b) => pair.equality.identical(tidy('base', a), tidy('other', b)),
      remedies: [{ ignoreSpaces: true }],
    },
  ];
}

export function textCauses(pair: ValuePair, sample: readonly Record<Side, string>[], rules: CompareRules): Cause[] {
  const alike = (cause: Cause['cause'], what: string, tidy: (text: Sql) => Sql, remedy: CompareRules): Cause => ({
    cause,
    description: `the values differ only in ${what}`,
    holds: (a, b) => sql`${tidy(a)} = ${tidy(b)}`,
    remedies: [remedy],
  });
  const both = (text: Sql): Sql => folded(trimmed(text));
  return [
    alike('case', 'letter case', rules.ignoreSpaces ? both : folded, { ignoreCase: true }),
    alike('spaces', 'the spaces around them', rules.ignoreCase ? both : trimmed, { ignoreSpaces: true }),
    alike('case-and-spaces', 'letter case or the spaces around them', both, { ignoreCase: true, ignoreSpaces: true }),
    ...SIDES.flatMap((side): Cause[] => {
      const cut = sample.map((cell) =>
        cell[opposite(side)].startsWith(cell[side]) ? [...cell[side]].length : undefined,
      );
      const length = majority(cut);
      if (!length) return [];
      return [
        {
          cause: 'truncation',
          description: `${SIDE_NAMES[side]} is cut off after ${plural(length, 'character')}`,
          holds: from(side, (short, long) => sql`${short} = left(${long}, ${length})`),
          remedies: side === 'base' ? [knownDifference(pair, `left({input}, ${length})`)] : [],
        },
      ];
    }),
  ];
}
