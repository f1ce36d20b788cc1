import type { CompareRules } from '../../model/compare-rules';
import { BOOLEAN, TIMESTAMPTZ, typeName } from '../../model/data-type';
import { present } from '../../model/errors';
import { plural } from '../../model/text';
import { sql, type Sql } from '../../sql/sql';
import { type Side, SIDES, type ValuePair } from '../plan';
import { folded, trimmed } from '../../sql/text';
import { textForm } from '../text-forms';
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

const SPELLED = [
  { what: 'numbers', shape: /^[-+]?\.?\d[\d.e+-]*$/i, type: { kind: 'decimal', precision: 38, scale: 18 } },
  { what: 'truth values', shape: /^(t(rue)?|f(alse)?|y(es)?|no?|[01])$/i, type: BOOLEAN },
  { what: 'times', shape: /^\d{4}[-/]\d\d[-/]\d\d/, type: TIMESTAMPTZ },
] as const;

/** One stray value, such as `N/A`, leaves a whole column as text, in which `1.0` is not `1`. */
function spellingCauses(pair: ValuePair, sample: readonly Record<Side, string>[]): Cause[] {
  const likely = SPELLED.filter(({ shape }) => sample.some((cell) => SIDES.every((side) => shape.test(cell[side]))));
  return likely.map(({ what, type }) => {
    const form = present(textForm(type), 'the form of a text');
    return {
      cause: 'spelling',
      description: `the column is text, and spells the same ${what} in two ways`,
      holds: (a, b) => sql`${form.base(a)} = ${form.base(b)}`,
      remedies: [knownDifference(pair, `try_cast({input} AS ${typeName(type)})`)],
    };
  });
}

function tidinessCauses(sample: readonly Record<Side, string>[], rules: CompareRules): Cause[] {
  // These are slow to plan, so a rough look at the sample comes first.
  const roughly = (text: string): string =>
    text
      .replace(/[\s\u0085]/g, '')
      .toLowerCase()
      .toUpperCase();
  if (!sample.some(({ base, other }) => roughly(base) === roughly(other))) return [];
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
  ];
}

/** Such values look the same. macOS often writes an accent as a character of its own. */
function normalFormCauses(pair: ValuePair, sample: readonly Record<Side, string>[]): Cause[] {
  if (!sample.some(({ base, other }) => base.normalize() === other.normalize())) return [];
  return [
    {
      cause: 'normal-form',
      description: 'the values differ only in their Unicode normal form, such as NFC and NFD',
      holds: (a, b) => sql`nfc_normalize(${a}) = nfc_normalize(${b})`,
      remedies: [knownDifference(pair, 'nfc_normalize({input})')],
    },
  ];
}

/** What UTF-8 looks like when it is read as Windows-1252, and what stands in for a character that was lost. */
const MANGLED = '[Â-ßâð][^ -~]|[?\ufffd]';

function encodingCauses(sample: readonly Record<Side, string>[]): Cause[] {
  if (!sample.some(({ base, other }) => /[^\0-~]/.test(base + other))) return [];
  const outline = (text: Sql): Sql => sql`regexp_replace(${text}, ${'([^[:ascii:]]|\\?)+'}, '?', 'g')`;
  const isMangled = (text: Sql): Sql => sql`regexp_matches(${text}, ${MANGLED})`;
  return [
    {
      cause: 'encoding',
      description: 'accents or other characters are mangled or lost, as by a wrong character set',
      holds: (a, b) => sql`(strip_accents(${a}) = strip_accents(${b})
        OR ${outline(a)} = ${outline(b)} AND ${isMangled(a)} <> ${isMangled(b)})`,
      remedies: [],
    },
  ];
}

export function textCauses(pair: ValuePair, sample: readonly Record<Side, string>[], rules: CompareRules): Cause[] {
  return [
    ...tidinessCauses(sample, rules),
    ...normalFormCauses(pair, sample),
    ...encodingCauses(sample),
    ...spellingCauses(pair, sample),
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
          discreetly: `${SIDE_NAMES[side]} is cut off`,
          holds: from(side, (short, long) => sql`${short} = left(${long}, ${length})`),
          remedies: side === 'base' ? [knownDifference(pair, `left({input}, ${length})`)] : [],
        },
      ];
    }),
  ];
}
