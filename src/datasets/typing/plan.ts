import { quoteNames } from '../../model/columns';
import {
  type DataType,
  DOUBLE,
  isInstant,
  isNested,
  isNumber,
  sameType,
  storableType,
  TEXT,
  typeName,
  widerType,
} from '../../model/data-type';
import type { DatasetSpec, Habit } from '../../model/dataset';
import { present } from '../../model/errors';
import type { Piece } from '../source';
import { type Conversion, fromText, fromTyped, type Styles } from './conversion';
import type { DateFormat } from '../../sql/reading/date-format';
import { isMixed, readingOf } from './habits';
import { type Findings, inferType, most, widenFor } from './infer';
import { chooseDates, chooseNumbers, contextOf, digitsIn } from './notation';
import type { Outline, Slot } from './outline';
import type { Shape } from './survey';

/** How one column is read, given what the surveys have found so far. */
export interface ColumnPlan {
  outline: Outline;
  type: DataType;
  /** By piece. `complaint` is the message for a value that does not fit. */
  conversions: Map<Piece, Conversion & { slot: Slot; complaint: string }>;
  /** It has neither a name nor values, as after a delimiter at the end of each line. */
  omitted: boolean;
  /** Its notation rests on other columns, or on there being no telling value, so a sample is not enough. */
  open: boolean;
  /** Beyond doubt, its numbers or times are spelled as programs spell them. */
  plain: boolean;
  /** It is not text, or it has a value that is no number and no date, so that no further value could say anything. */
  conclusive: boolean;
  habits: Habit[];
  warnings: string[];
}

/** What the surveys say of each slot, in the light of the other columns of its piece. */
export function findingsOf(columns: readonly Outline[], spec: DatasetSpec, format: DateFormat): Map<Slot, Findings> {
  const slots = columns.flatMap((column) => column.slots);
  const findings = new Map<Slot, Findings>();
  for (const piece of new Set(slots.map((slot) => slot.piece))) {
    const own = slots.filter((slot) => slot.piece === piece);
    const stated = { mark: spec['decimal-separator'], order: format.order };
    const context = contextOf(
      own.map(({ shapes }) => shapes),
      stated,
      piece.delimiter,
    );
    for (const slot of own) {
      const { shapes } = slot;
      findings.set(slot, { shapes, numbers: chooseNumbers(shapes, context), dates: chooseDates(shapes, context) });
    }
  }
  return findings;
}

/** The type in which a column is read. `partner` is the same column of a dataset that it is compared with. */
function chooseType(column: Outline, partner: Outline | undefined, found: (slot: Slot) => Findings): DataType {
  const { target, slots, overflowed = false } = column;
  if (target?.origin === 'declared') return target.type;
  if (target?.type.kind === 'float' && slots.some(({ field }) => field.type && sameType(field.type, DOUBLE))) {
    return DOUBLE;
  }
  if (target && isNested(target.type)) {
    return slots.reduce((type, { field }) => widerType(type, field.type ?? type) ?? type, target.type);
  }
  if (target) return widenFor(target.type, slots.map(found), { overflowed });
  if (partner?.target?.type.kind === 'text') return TEXT;
  const together = partner && !partner.target ? [...slots, ...partner.slots] : slots;
  const quoted = !partner?.target && together.every(({ field, shapes }) => field.quoted || shapes.length === 0);
  return inferType(together.map(found), { quoted });
}

/** Why the values could not be read although each looks like a number or a date. */
function doubtOf({ shapes, numbers, dates }: Findings, wanted: DataType | undefined): string | undefined {
  const dateLike = wanted
    ? isInstant(wanted)
    : shapes.every((shape) => shape.dayFirst || shape.monthFirst || shape.shortYear);
  const numberLike = wanted ? isNumber(wanted) : shapes.every((shape) => shape.point ?? shape.comma);
  if (dateLike && dates.ambiguous) {
    return 'its dates could be day-first or month-first. Say which with the option date-format, such as dd/MM/yyyy';
  }
  if (dateLike && shapes.some((shape) => shape.shortYear && !dates.fitting.includes(shape))) {
    return 'its dates have two-digit years. Say how to read them with the option date-format, such as dd/MM/yy';
  }
  if (numberLike && numbers.ambiguous) {
    return 'a mark before three digits could set off decimals or thousands. Say which with the option decimal-separator';
  }
  return undefined;
}

/** Accepts no more than was seen, so that any value that could change the plan shows up as a misfit. */
function stylesOf({ numbers, dates }: Findings, { spelling }: DateFormat, declared: boolean): Styles {
  const [clock, zoned] = [dates.fitting.some((shape) => shape.clock), dates.fitting.some((shape) => shape.zoned)];
  return {
    numbers: { notation: numbers.notation, scale: most(digitsIn(numbers), 'scale'), declared },
    times: { notation: dates.notation, clock, zoned, spelling },
  };
}

const isWord = ({ point, comma, dayFirst, monthFirst, shortYear }: Shape): boolean =>
  !(point || comma || dayFirst || monthFirst || shortYear);

function isPlain({ shapes, numbers, dates }: Findings, type: DataType, { spelling }: DateFormat): boolean {
  if (isInstant(type)) return dates.notation === 'iso' && !spelling;
  if (!isNumber(type)) return true;
  // Until a value shows that the point sets off decimals, one more such as 1.234 could put that in doubt.
  const shown = type.kind !== 'decimal' || type.scale < 3 || shapes.some(({ point, comma }) => point && !comma);
  return numbers.notation === 'plain' && shown;
}

export function planColumn(
  outline: Outline,
  partner: Outline | undefined,
  context: { findings: Map<Slot, Findings>; format: DateFormat; storable: boolean },
): ColumnPlan {
  const found = (slot: Slot): Findings => present(context.findings.get(slot), 'the findings of a column');
  const { name, target, slots } = outline;
  const declared = target?.origin === 'declared';
  const read = chooseType(outline, partner, found);
  const type = context.storable ? storableType(read) : read;
  const omitted = !target && slots.every(({ field, shapes }) => field.unnamed && field.name === name && !shapes.length);
  const plan: ColumnPlan = {
    outline,
    type,
    conversions: new Map(),
    omitted,
    open: false,
    plain: true,
    conclusive: true,
    habits: [],
    warnings: [],
  };

  for (const slot of slots) {
    const findings = found(slot);
    const first = slot.text
      ? fromText(slot.text.value, omitted ? { kind: 'null' } : read, stylesOf(findings, context.format, declared))
      : fromTyped(slot.value, slot.field.type ?? TEXT, read, declared);
    const stored = fromTyped(first.value, read, type, false);
    const doubt = doubtOf(findings, target?.type);
    const complaint =
      `The value does not fit ${typeName(type)}, the type of the column ${quoteNames([name])}` +
      (doubt
        ? `: ${doubt}.`
        : `. Mend the value, list it under null-values, or declare a type that holds it, such as types: { ${JSON.stringify(name)}: string }.`);
    const conversion = sameType(read, type) ? first : { ...stored, fallible: first.fallible || stored.fallible };
    plan.conversions.set(slot.piece, { ...conversion, slot, complaint });
    if (doubt) {
      const outcome = target ? `has values that were not read` : 'stays text';
      plan.warnings.push(`The column ${quoteNames([name])} of ${slot.piece.name} ${outcome}: ${doubt}.`);
    }
    const { shapes, numbers, dates } = findings;
    const mayBeTyped = target !== undefined || shapes.every((shape) => shape.point ?? shape.comma ?? shape.dayFirst);
    const inDoubt = numbers.open || dates.open || doubt !== undefined || shapes.some(({ address }) => address);
    plan.open ||= mayBeTyped && inDoubt;
    const words = read.kind === 'text' && shapes.some(isWord);
    plan.conclusive &&= read.kind !== 'text' || declared || words;
    const unsure = doubt !== undefined || (read.kind === 'text' && shapes.length > 0 && !words);
    const reading = readingOf(findings, read, slot.piece.delimiter);
    if (isMixed(findings) && !words) plan.habits.push({ column: name, reading: 'mixed', plain: false });
    if (unsure) plan.habits.push({ column: name, reading: 'unsure', plain: false });
    else if (reading) plan.habits.push({ column: name, ...reading });
    plan.plain &&= !plan.open && !doubt && isPlain(findings, read, context.format);
  }
  return plan;
}
