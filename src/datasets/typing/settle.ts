// Gives a dataset its types while its rows are written, in a single pass if the guess from a sample holds. A survey
// groups a column's values by how they can be read. A piece is a group of files with the same layout, a slot is one
// column in one piece, and a misfit is a value that does not fit its column's type.
import { pairByName } from '../../model/columns';
import { TEXT } from '../../model/data-type';
import { isDiscarded } from '../../model/shaping';
import type { Engine } from '../../sql/engine';
import { parseDerivations } from '../shaping/derivation';
import { checkDropped, staysAsWritten } from '../shaping/shape';
import { checkTimeZone } from '../../sql/time-zones';
import { parseDateFormat } from '../../sql/reading/date-format';
import { setKnownType, checkOptionNames, declaredType, type Outline, outline } from './outline';
import { keepRows, keepSmallSidesAtOnce } from './keep-rows';
import { paddedWidths, watchesZeros } from './leading-zeros';
import { zoneOf } from './local-times';
import { mergingColumns } from './merged-keys';
import { chooseNotations, planColumn } from './plan';
import { survey, surveyedRows } from './survey';
import type { Side, TypedDataset, TypingRequest } from './request';
import { namesOf, resultOf } from './result';
import { withTolerantRetry } from './tolerant-retry';

/**
 * Types one dataset, or two together, and stores their rows. Types are guessed from a sample and verified while the
 * rows are stored. If a value does not fit, that column is surveyed in full and the rows are stored again. `map` pairs
 * a column of the first dataset with one of another name in the second.
 */
export async function typeDatasets<Kept>(
  engine: Engine,
  requests: readonly TypingRequest<Kept>[],
  map: Record<string, string> = {},
): Promise<TypedDataset<Kept>[]> {
  const sides = await engine.map(requests, async (request): Promise<Side<Kept>> => {
    const format = parseDateFormat(request.spec['date-format'], request.spec['two-digit-years-from']);
    const columns = outline(request.source, request.spec);
    const derivations = await parseDerivations(engine, request.spec, namesOf(columns));
    return { ...request, columns, format, plans: [], derivations, optionWarnings: [] };
  });
  const pairs = pairByName(sides[0]?.columns ?? [], sides[1]?.columns ?? [], map).filter(
    // A column that only one side replaces or drops is not what the other side's column is compared with.
    ([first, second]) => discards(sides[0], first) === discards(sides[1], second),
  );
  const partners = new Map([...pairs, ...pairs.map(([first, second]) => [second, first] as const)]);
  for (const side of sides) {
    const zone = zoneOf(side.spec);
    if (zone !== undefined) await checkTimeZone(engine, zone, 'time-zone');
    checkOptionNames(
      side.spec,
      [...side.columns, ...sides.flatMap(({ columns }) => columns)],
      [...(side.established ?? []), ...(side.foreseen ?? [])],
    );
    side.optionWarnings = checkDropped(
      side,
      namesOf([...sides.flatMap(({ columns }) => columns), ...(side.foreseen ?? [])]),
    );
    for (const column of side.columns) {
      const partner = partners.get(column);
      const declared = declaredType(column, side.spec) ?? (partner && declaredType(partner, side.spec));
      setKnownType(
        column,
        staysAsWritten(column, side, declared !== undefined) ? TEXT : declared,
        // The table's type is that of the derived values, and says nothing about the cells that they replace.
        discards(side, column) ? [] : side.established,
      );
    }
  }
  await engine.map(sides, (side) => surveySlots(engine, side, side.columns, false));

  for (let unsettled = true; unsettled;) {
    const findings = new Map(sides.flatMap((side) => [...chooseNotations(side.columns, side.spec, side.format)]));
    for (const side of sides) {
      const { spec, format, keeping: allowedValues = 'as-read', key = [], ordering, showValues = false } = side;
      const context = { findings, spec, format, allowedValues, key, ordering, showValues };
      side.plans = side.columns.map((column) => planColumn(column, partners.get(column), context));
    }
    // Files that were read together may each have their own date order or decimal mark. If a column contradicts
    // itself, typing starts again with each file as a piece of its own.
    const mixedSide = sides.findIndex(
      ({ source, plans }) =>
        source.reopenPerFile &&
        plans.some(({ detectedFormats }) => detectedFormats.some(({ reading }) => reading === 'mixed')),
    );
    const request = requests[mixedSide];
    const source = await sides[mixedSide]?.source.reopenPerFile?.();
    if (request && source) return typeDatasets(engine, requests.with(mixedSide, { ...request, source }), map);
    unsettled = false;
    for (const side of sides) unsettled ||= await surveyUndecided(engine, side);
    if (!unsettled) await keepSmallSidesAtOnce(engine, sides);
    for (const side of sides) unsettled ||= await keepAndVerify(engine, side);
    for (const side of sides) unsettled ||= await keepKeysApart(engine, side);
  }
  return sides.map(resultOf);
}

function discards(side: Side<unknown> | undefined, { name }: Outline): boolean {
  return side !== undefined && isDiscarded(side.spec, name);
}

/** Surveys the columns, in full if `all` is set. Returns false if they had all been surveyed in full already. */
async function surveySlots(engine: Engine, side: Side<unknown>, columns: Outline[], all: boolean): Promise<boolean> {
  const pending = columns.flatMap(({ slots }) => slots).filter((slot) => slot.text && !slot.complete);
  const watched = new Set(
    columns.filter((column) => watchesZeros(column, side.keeping === 'stored')).flatMap(({ slots }) => slots),
  );
  for (const piece of new Set(pending.map((slot) => slot.piece))) {
    const slots = pending.filter((slot) => slot.piece === piece);
    const texts = slots.flatMap(({ text }) => text?.surveyed ?? []);
    const found = await withTolerantRetry(side, () =>
      survey(engine, surveyedRows(piece, { all }), texts, { all, spelling: side.format.spelling }),
    );
    for (const [at, slot] of slots.entries()) {
      slot.shapes = found[at]?.filter(({ hindrance }) => !hindrance) ?? [];
      slot.hindered = found[at]?.filter(({ hindrance }) => hindrance) ?? [];
      slot.complete = all;
    }
    const numbers = slots.filter((slot) => watched.has(slot));
    if (numbers.length === 0) continue;
    const values = numbers.flatMap(({ text }) => text?.value ?? []);
    const widths = await withTolerantRetry(side, () =>
      paddedWidths(engine, surveyedRows(piece, { all }), values, { all }),
    );
    for (const [at, slot] of numbers.entries()) slot.paddedTo = widths[at];
  }
  return pending.length > 0;
}

/** Surveys in full the columns for which a sample is not enough. Returns true if the plans must be made again. */
async function surveyUndecided(engine: Engine, side: Side<unknown>): Promise<boolean> {
  const undecided = side.plans.filter((plan) => plan.undecided).map((plan) => plan.outline);
  const texts = side.plans.filter((plan) => plan.needsOddValues).map((plan) => plan.outline);
  // `whole` is set when only some rows are loaded. The others cannot fail a conversion, so a column whose plan accepts
  // less than they are known to need is surveyed in full.
  const widestForms = side.source.pieces[0]?.whole?.widestForms ?? [];
  const tooNarrow = side.plans
    .filter((plan, at) => plan.widestForm < (widestForms[at] ?? 0))
    .map((plan) => plan.outline);
  if (await surveySlots(engine, side, [...new Set([...undecided, ...texts, ...tooNarrow])], true)) return true;
  // A column that its own values did not decide depends on the others, so those are surveyed in full too. The same is
  // needed with `where`, which would hide rows from the verification and could fail on a wrongly guessed type.
  const typedColumns = side.plans.filter(({ type }) => type.kind !== 'text').map((plan) => plan.outline);
  return (undecided.length > 0 || side.spec.where !== undefined) && surveySlots(engine, side, typedColumns, true);
}

/** Stores the rows and looks for misfits. Returns true if the plans must be made again. */
async function keepAndVerify(engine: Engine, side: Side<unknown>): Promise<boolean> {
  const misfits = await keepRows(engine, side);
  const misfitting = side.columns.filter(({ name }) => misfits.includes(name));
  const failed = misfitting.filter(({ overflowed }) => !overflowed);
  for (const column of failed) column.overflowed = true;
  return (await surveySlots(engine, side, misfitting, true)) || failed.length > 0;
}

/**
 * Marks the key columns in which a number type would merge two keys, and returns true if there are new ones. They
 * become text, unless their type is fixed, which gives a warning.
 */
async function keepKeysApart(engine: Engine, { source, plans, key = [] }: Side<unknown>): Promise<boolean> {
  const merging = await mergingColumns(engine, source.pieces, plans, key);
  const found = merging.filter(({ outline }) => !outline.mergesKeys);
  for (const { outline } of found) outline.mergesKeys = true;
  return found.length > 0;
}
