// Gives a dataset its types while its rows are written, in a single pass if the guess from a sample holds. A survey
// groups a column's values by how they can be read. A piece is a group of files with the same layout, a slot is one
// column in one piece, and a misfit is a value that does not fit its column's type.
import { pairByName } from '../../model/columns';
import { type Column, TEXT, withValueFormats } from '../../model/data-type';
import { UNREAD } from '../../model/dataset';
import { EngineError, InputError } from '../../model/errors';
import { isDiscarded } from '../../model/shaping';
import type { Engine } from '../../sql/engine';
import { engineErrorReason } from '../../sql/expression';
import { plannedForWidth } from '../../sql/optimizers';
import { id, sql } from '../../sql/sql';
import { parseDerivations } from '../shaping/derivation';
import { bindShaping, checkDropped, staysAsWritten } from '../shaping/shape';
import { checkTimeZone } from '../../sql/time-zones';
import { parseDateFormat } from '../../sql/reading/date-format';
import { setKnownType, checkOptionNames, declaredType, type Outline, outline } from './outline';
import { paddedWidths, watchesZeros } from './leading-zeros';
import { zoneOf } from './local-times';
import { mergingColumns } from './merged-keys';
import { chooseNotations, planColumn } from './plan';
import { plannedColumns, plainCastsQuery, typedQuery } from './query';
import { survey, surveyedRows } from './survey';
import type { Side, TypedDataset, TypingRequest } from './request';
import { namesOf, resultOf, textFormatsOf, withoutValueFormats } from './result';

/**
 * The number of columns from which `plainCastsQuery`, the short query, is tried first. With fewer, a late failure would
 * cost more than the shorter plan saves.
 */
const WIDE = 300;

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
    for (const side of sides) unsettled ||= await keepAndVerify(engine, side);
    for (const side of sides) unsettled ||= await keepKeysApart(engine, side);
  }
  return sides.map(resultOf);
}

function discards(side: Side<unknown> | undefined, { name }: Outline): boolean {
  return side !== undefined && isDiscarded(side.spec, name);
}

/**
 * Runs a query on the dataset. If the fast reader fails on an untidy file, the query runs again on the tolerant reader.
 */
async function withTolerantRetry<T>({ source }: TypingRequest<unknown>, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof EngineError) || error.transient || !source.pieces.some(({ tolerantRows }) => tolerantRows))
      throw error;
    for (const piece of source.pieces)
      Object.assign(piece, { rows: (await piece.tolerantRows?.()) ?? piece.rows, tolerantRows: undefined });
    return work();
  }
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
async function keepAndVerify<Kept>(engine: Engine, side: Side<Kept>): Promise<boolean> {
  const { source, spec, plans } = side;
  const columns = plannedColumns(plans);
  if (columns.length === 0) throw new InputError(`${source.name} has no columns. Check that the export is complete.`);
  const withFormats = withValueFormats(columns, textFormatsOf(plans));
  const shaping = await bindShaping(engine, side, withFormats);
  side.shaping = shaping;
  if (!(spec.where ?? spec.derive ?? spec.drop) && (await tryShortQuery(engine, side, columns))) return false;
  const pass = await withTolerantRetry(side, async () => {
    const query = shaping.apply(typedQuery(source.pieces, plans));
    if (side.pass?.query === query.text) return side.pass;
    const { kept, rows } = await side.keep(query, withoutValueFormats(shaping.columns));
    const fallible = plans.some(({ conversions }) => [...conversions.values()].some((each) => each.fallible));
    // An expression that fails says nothing about the type of the column that it replaces.
    const found = sql`SELECT DISTINCT misfit ->> 'column' AS name
      FROM (SELECT unnest(json_extract(${id(UNREAD)}, '$.misfits[*]')) AS misfit FROM ${rows} WHERE ${id(UNREAD)} IS NOT NULL)
      WHERE NOT json_exists(misfit, '$.derived')`;
    const misfits = fallible ? await engine.all<{ name: string }>(found) : [];
    return { query: query.text, kept, misfits: misfits.map(({ name }) => name) };
  }).catch((cause: unknown) => {
    if (!spec.where || !(cause instanceof EngineError) || !/^(Conversion|Out of Range)$/.test(cause.kind)) throw cause;
    const advice =
      'Declare the type of the column that it reads, list words such as n/a under null-values, or use try_cast.';
    const start = `The option where cannot be worked out for a row of ${source.name}`;
    throw new InputError(`${start}: ${engineErrorReason(cause)}. ${advice}`, {
      safeMessage: `${start}. ${advice}`,
    });
  });
  side.pass = pass;
  const failed = side.columns.filter(({ name, overflowed }) => !overflowed && pass.misfits.includes(name));
  for (const column of failed) column.overflowed = true;
  const misfitting = side.columns.filter(({ name }) => pass.misfits.includes(name));
  return (await surveySlots(engine, side, misfitting, true)) || failed.length > 0;
}

/**
 * Tries to store a wide dataset with the short query. Returns false if that does not apply, or if a value was not
 * plainly written.
 */
async function tryShortQuery<Kept>(engine: Engine, side: Side<Kept>, columns: Column[]): Promise<boolean> {
  const { source, plans, pass } = side;
  // A source that is cheap to scan again is not copied, so its query would fail only later. The short query also cannot
  // prove that an omitted column is empty.
  if (pass || source.cheapToRescan || columns.length < WIDE || columns.length < plans.length) return false;
  try {
    const { kept } = await plannedForWidth(engine, columns.length, () =>
      side.keep(plainCastsQuery(source.pieces, plans), columns),
    );
    side.pass = { query: typedQuery(source.pieces, plans).text, kept, misfits: [] };
    return true;
  } catch (error) {
    if (error instanceof EngineError && !error.transient) return false;
    throw error;
  }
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
