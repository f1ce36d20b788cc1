// A large dataset is loaded in parts, and each part infers its own types. This file merges those types, and marks parts
// to be loaded again where needed, so that the result does not depend on how the dataset was split. A pin is the record
// of what a dataset, or one part of it, consisted of when the run began.
import { columnFinder, columnsNotIn, findColumn, foldName, hasName, sameName } from '../../model/columns';
import {
  type Column,
  type ColumnValueFormat,
  type DataType,
  DOUBLE,
  fitsInto,
  isFractional,
  isInstant,
  isNumber,
  NULL,
  sameType,
  TEXT,
  TIMESTAMPTZ,
  typeName,
  widerType,
} from '../../model/data-type';
import type { DetectedFormat, Pin } from '../../model/dataset';
import type { Doubt } from '../../model/doubt';
import { InputError } from '../../model/errors';
import { commonValueFormat, PLAIN_VALUE_FORMAT } from '../../model/value-format';
import type { MendFindings } from '../../model/mend';
import type { BucketFile, FingerprintMethod } from '../../table';
import { borrowedCount, type BorrowedRows } from '../borrowed-rows';
import type { TypedDataset } from './request';

/** One loaded part of a dataset. Its Parquet files have the dataset's columns and the `UNREAD` column. */
export interface LoadedPart extends Omit<TypedDataset<unknown>, 'kept' | 'plain' | 'gaps' | 'readings'> {
  /** The part's rows. They are split into buckets by the hash of their key, so that each bucket is compared alone. */
  files: BucketFile[];
  /** The path of the list of erased keys whose rows were filtered out while this part was loaded. */
  siftedBy?: string;
  /** Set when the part is a corrected quarantine file, given with `--mend`. */
  mend?: MendFindings;
  /** The part's rows that are not in `files`. */
  borrowed?: BorrowedRows;
  fingerprints?: FingerprintResult;
}

/**
 * The result of hashing the text of each of an export's rows, which lets the next run skip unchanged rows. With
 * `taken`, the staged files hold these fingerprints. `missed` means that the previous export's did not help to read
 * this one.
 */
export type FingerprintResult = { kind: 'taken'; method: FingerprintMethod } | { kind: 'missed'; reason: string };

export function rowsInPart({ files, borrowed }: LoadedPart): number {
  return files.reduce((sum, { rows }) => sum + rows, borrowedCount(borrowed));
}

/** A dataset that is loaded in parts, side by side. */
export interface Parts {
  /** What each part reads, such as its files or its range of keys. */
  pins: Pin[];
  /** Null until that part is loaded. */
  parts: (LoadedPart | null)[];
  /** Column types that a part must use when it is loaded again, because other parts need them. */
  imposed: Column[];
}

/** The export (`source`), and the dataset that it is compared with (`target`) if the job has one. */
interface Sides<T> {
  source: T;
  target: T | undefined;
}

export function loadedParts(dataset: Parts | undefined): LoadedPart[] {
  return dataset?.parts.filter((part) => part !== null) ?? [];
}

export function unloadedParts(dataset: Parts | undefined): number[] {
  return dataset?.parts.flatMap((part, at) => (part ? [] : [at])) ?? [];
}

/** Joins the pins of the parts back into one for the whole dataset. */
export function wholePin({ pins }: Parts): Pin | undefined {
  const files = new Map(pins.flatMap((pin) => pin.files).map((file) => [file.location, file]));
  return pins[0] && { ...pins[0], files: [...files.values()], part: undefined };
}

/** Has one activity load the whole dataset, unless some of its parts are loaded already. */
export function asOnePart(dataset: Parts): Parts {
  const pin = wholePin(dataset);
  return pin && loadedParts(dataset).length === 0 ? { ...dataset, pins: [pin], parts: [null] } : dataset;
}

/**
 * Gives the parts of a source and of its target the types that they would have had if they were read together.
 * There are no `columns` while some parts must be loaded again. `nameIn` gives a column's name in the target.
 */
export function reconcileTypes(
  given: Sides<Parts>,
  key: readonly string[],
  nameIn: (name: string) => string,
): Sides<Parts> & { columns?: Sides<Column[]> } {
  const isLoaded = (sides: Sides<Parts>): boolean => [sides.source, sides.target].flatMap(unloadedParts).length === 0;
  const source = wholeUnlessAgreed(given.source, key);
  const target = given.target && wholeUnlessAgreed(given.target, key.map(nameIn));
  if (!isLoaded({ source, target })) return { source, target };
  const sourceColumns = mergedColumns(source, 'the export');
  const targetColumns = target && mergedColumns(target, 'the target');
  if (target && targetColumns) alignPartners([source, sourceColumns], [target, targetColumns], key, nameIn);
  const typedSides = {
    source: imposeTypes(source, sourceColumns),
    target: target && imposeTypes(target, targetColumns ?? []),
  };
  return isLoaded(typedSides)
    ? { ...typedSides, columns: { source: sourceColumns, target: targetColumns } }
    : typedSides;
}

/**
 * Adjusts both sides' types in place. If one side had to keep a column as text, for a value such as `02134`, the other
 * side must not read it as a number.
 */
function alignPartners(
  [source, sourceColumns]: [Parts, Column[]],
  [target, targetColumns]: [Parts, Column[]],
  key: readonly string[],
  nameIn: (name: string) => string,
): void {
  const locallyFormatted = formatsOf(loadedParts(source)).flatMap(({ column, plain }) => (plain ? [] : [column]));
  for (const column of sourceColumns) {
    const partner = findColumn(targetColumns, nameIn(column.name));
    if (!partner) continue;
    const isPartnerInferred = isInferred(target, partner.name);
    if (column.type.kind === 'text' && isPartnerInferred) partner.type = TEXT;
    // A comparison casts text to the other side's type, but a join on the key does not. So a key must be text on both
    // sides.
    const follows = partner.type.kind === 'text' && (isPartnerInferred || hasName(key, column.name));
    if (follows && column.type.kind !== 'null' && isInferred(source, column.name)) column.type = TEXT;
    // The source is written in a local format such as 1,50. The target's text must be parsed in the same way, or it
    // would not be equal.
    if (hasName(locallyFormatted, column.name) && isPartnerInferred && partner.type.kind === 'text')
      partner.type = column.type;
  }
}

/** Whether the column's type came from its values. An imposed type counts too, since it replaced an inferred one. */
function isInferred(dataset: Parts, name: string): boolean {
  const found = loadedParts(dataset).every((part) => hasName(part.inferred, name) || !findColumn(part.columns, name));
  return found || findColumn(dataset.imposed, name) !== undefined;
}

/** The distinct date orders and decimal marks that the parts detected. A part stores them under the name `habits`. */
export function formatsOf(parts: readonly LoadedPart[]): DetectedFormat[] {
  const formats = parts.flatMap((part) => part.habits);
  return [
    ...new Map(formats.map((detected) => [`${detected.reading} ${foldName(detected.column)}`, detected])).values(),
  ];
}

/** How numbers and dates are written in each column that stays text, across all the parts. */
export function textFormatsOfParts(parts: readonly LoadedPart[]): ColumnValueFormat[] {
  const formats = parts.flatMap((part) => part.spellings);
  return [...new Set(formats.map(({ name }) => foldName(name)))].map((name) => {
    const texts = parts.filter((part) => ['text', 'date'].includes(findColumn(part.columns, name)?.type.kind ?? ''));
    const partFormats = texts.map((part) => findColumn(part.spellings, name)?.spelling ?? PLAIN_VALUE_FORMAT);
    return { name, spelling: commonValueFormat(partFormats) };
  });
}

/** Keys such as 250.1 and 250.10 are only seen to be two when they are read together. */
function hasFractionalKey(dataset: Parts, key: readonly string[]): boolean {
  const mayMerge = ({ columns, inferred }: LoadedPart): boolean =>
    columns.some(({ name, type }) => hasName(key, name) && isFractional(type) && hasName(inferred, name));
  return loadedParts(dataset).some(mayMerge);
}

/**
 * Whether all parts are loaded and detected compatible date orders and decimal marks, so that reading them together
 * would give the same values.
 */
function partsAgree(dataset: Parts): boolean {
  const parts = loadedParts(dataset);
  const formats = formatsOf(parts).filter(({ reading }) => reading !== 'evident');
  // `evident` dates, such as 14 Mar 2025, fit any order. A `mixed` column contradicts itself within one part. An
  // `unsure` one could not be decided, and agrees only if no other part has read its values without a doubt.
  const isDetectedOrEmpty = (part: LoadedPart, { column }: DetectedFormat): boolean =>
    part.habits.some((own) => sameName(own.column, column)) ||
    (findColumn(part.columns, column)?.type ?? NULL).kind === 'null';
  return (
    parts.length === dataset.parts.length &&
    formats.every(
      (detected) =>
        detected.reading !== 'mixed' &&
        !formats.some((other) => other !== detected && sameName(other.column, detected.column)) &&
        (detected.reading !== 'unsure' || parts.every((part) => isDetectedOrEmpty(part, detected))),
    )
  );
}

/** Whether one part's times were too fine for the table's type and were kept as text, while another part's were not. */
function hasTimesAsText(dataset: Parts): boolean {
  const parts = loadedParts(dataset);
  const isTimeInSomePart = (name: string): boolean =>
    parts.some(({ columns }) => isInstant(findColumn(columns, name)?.type ?? NULL));
  const texts = parts.flatMap(({ columns }) => columns).filter(({ type }) => type.kind === 'text');
  return texts.some(({ name }) => isTimeInSomePart(name) && !isInferred(dataset, name));
}

/** Whether an expression saw a column in different types. It may then give other values, as 1.5 and 1.50 are as text. */
function derivesDifferently(dataset: Parts): boolean {
  const [first = [], ...others] = loadedParts(dataset).flatMap(({ derivedInputs }) =>
    derivedInputs ? [derivedInputs] : [],
  );
  const typesOf = (inputs: Column[]): string =>
    JSON.stringify(inputs.map(({ name, type }) => [foldName(name), typeName(type)]));
  return others.some((inputs) => typesOf(inputs) !== typesOf(first));
}

/** Replaces the parts by a single unloaded one if they may have been read in different ways. */
function wholeUnlessAgreed(dataset: Parts, key: readonly string[]): Parts {
  const pinOfAllParts = dataset.pins.length > 1 && wholePin(dataset);
  if (!pinOfAllParts) return dataset;
  const areReadAlike = partsAgree(dataset) && !hasTimesAsText(dataset) && !derivesDifferently(dataset);
  if (areReadAlike && !hasFractionalKey(dataset, key)) return dataset;
  return { pins: [pinOfAllParts], parts: [null], imposed: [] };
}

/** The columns of all the parts, each in the type that it would have had if they were read as one. */
function mergedColumns(dataset: Parts, what: string): Column[] {
  const all = loadedParts(dataset).flatMap((part) => part.columns);
  const merged = new Map<string, Column>();
  for (const { name, type } of all) {
    const known = merged.get(foldName(name));
    const wider = widerType(known?.type ?? NULL, type);
    if (known && !wider && !isInferred(dataset, name)) {
      throw new InputError(
        `The files of ${what} disagree on the column "${name}": ${typeName(known.type)} and ${typeName(type)}. ` +
          'Declare one type for it with "types".',
      );
    }
    if (known) known.type = wider ?? typeOfBoth(known.type, type);
    else merged.set(foldName(name), { name, type });
  }
  return [...merged.values()];
}

/** The type that inference would have given values of both types, for when neither type widens into the other. */
function typeOfBoth(a: DataType, b: DataType): DataType {
  if (isNumber(a) && isNumber(b) && [a.kind, b.kind].includes('float')) return DOUBLE;
  return [a, b].every(isInstant) ? TIMESTAMPTZ : TEXT;
}

/**
 * Marks a part as not loaded if its columns cannot be cast to these types without loss, so that it is read again from
 * its text.
 */
function imposeTypes(dataset: Parts, columns: readonly Column[]): Parts {
  const parts = loadedParts(dataset);
  const misfitsByPart = parts.map((part) => {
    const findInPart = columnFinder(part.columns);
    return columns.filter(({ name, type }) => !fitsInto(findInPart(name)?.type ?? NULL, type));
  });
  const misfits = new Set(misfitsByPart.flat());
  const imposed = columns.filter((column) => misfits.has(column));
  const repeated = imposed.find(({ name, type }) => sameType(findColumn(dataset.imposed, name)?.type ?? NULL, type));
  if (repeated) throw new InputError(`The files disagree on the type of "${repeated.name}". Declare it with "types".`);
  return {
    pins: dataset.pins,
    parts: parts.map((part, at) => (misfitsByPart[at]?.length ? null : part)),
    imposed: [...imposed, ...columnsNotIn(dataset.imposed, imposed)],
  };
}

/** A doubt (a warning that can hold a run for approval) for each column that some of the parts lack. */
function gapsBetween(parts: readonly LoadedPart[], columns: readonly Column[]): Doubt[] {
  const finders = parts.map((part) => columnFinder(part.columns));
  return columns
    .filter(({ name }) => finders.some((find) => find(name)) && finders.some((find) => !find(name)))
    .map(({ name }) => ({
      kind: 'column-gap',
      column: name,
      message: `Some files lack "${name}", which other files have. Their rows are null there.`,
    }));
}

export function warningsOfParts(dataset: Parts, columns: readonly Column[]): string[] {
  const parts = loadedParts(dataset);
  return [...parts.flatMap((part) => part.warnings), ...gapsBetween(parts, columns).map(({ message }) => message)];
}

/** The warnings of all the parts that can hold a run for approval. */
export function doubtsOf(dataset: Parts, columns: readonly Column[]): Doubt[] {
  const parts = loadedParts(dataset);
  return [...parts.flatMap((part) => part.doubts ?? []), ...gapsBetween(parts, columns)];
}
