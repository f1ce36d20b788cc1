import { findColumn, foldName, hasName, sameName } from '../model/columns';
import {
  type Column,
  type ColumnSpelling,
  type DataType,
  DOUBLE,
  isInstant,
  isNumber,
  NULL,
  sameType,
  TEXT,
  TIMESTAMPTZ,
  typeName,
  widerType,
} from '../model/data-type';
import type { Habit } from '../model/dataset';
import { InputError, present } from '../model/errors';
import { commonSpelling, PLAIN_SPELLING } from '../model/spelling';
import type { StagedPart, Staging } from './run-state';

function partsOf({ parts }: Staging): StagedPart[] {
  return parts.map((part) => present(part, 'a staged part'));
}

export function isInferred(staging: Staging, name: string): boolean {
  const found = partsOf(staging).every((part) => hasName(part.inferred, name) || !findColumn(part.columns, name));
  return found || findColumn(staging.imposed, name) !== undefined;
}

export function habitsOf(staging: Staging): Habit[] {
  const habits = staging.parts.flatMap((part) => part?.habits ?? []);
  return [...new Map(habits.map((habit) => [`${habit.reading} ${foldName(habit.column)}`, habit])).values()];
}

/** How the columns of text spell their values, in all the parts. */
export function spellingsOf(parts: readonly (StagedPart | null)[]): ColumnSpelling[] {
  const spelled = parts.flatMap((part) => part?.spellings ?? []);
  return [...new Set(spelled.map(({ name }) => foldName(name)))].map((name) => {
    const texts = parts.filter((part) => findColumn(part?.columns ?? [], name)?.type.kind === 'text');
    const own = texts.map((part) => findColumn(part?.spellings ?? [], name)?.spelling ?? PLAIN_SPELLING);
    return { name, spelling: commonSpelling(own) };
  });
}

/** Keys such as 250.1 and 250.10 are only seen to be two when they are read together. */
function hasFractionalKey({ parts }: Staging, key: readonly string[]): boolean {
  const isFractional = ({ name, type }: Column): boolean =>
    hasName(key, name) && (type.kind === 'float' || (type.kind === 'decimal' && type.scale > 0));
  return parts.some((part) =>
    part?.columns.some((column) => isFractional(column) && hasName(part.inferred, column.name)),
  );
}

/** Whether each part was read as it would have been with the other parts' values in view. */
function partsAgree(staging: Staging): boolean {
  const parts = staging.parts.filter((part) => part !== null);
  const habits = habitsOf(staging).filter(({ reading }) => reading !== 'evident');
  const shares = (part: StagedPart, { column }: Habit): boolean =>
    part.habits.some((own) => sameName(own.column, column)) ||
    (findColumn(part.columns, column)?.type ?? NULL).kind === 'null';
  return (
    parts.length === staging.parts.length &&
    habits.every(
      (habit) =>
        habit.reading !== 'mixed' &&
        !habits.some((other) => other !== habit && sameName(other.column, habit.column)) &&
        (habit.reading !== 'unsure' || parts.every((part) => shares(part, habit))),
    )
  );
}

/** The number of parts must not change the result, so parts that could are read again as one. */
export function wholeUnlessAgreed(staging: Staging, key: readonly string[]): Staging {
  const [first, another] = staging.pins;
  if (!first || !another || (partsAgree(staging) && !hasFractionalKey(staging, key))) return staging;
  return { pins: [{ ...first, files: staging.pins.flatMap(({ files }) => files) }], parts: [null], imposed: [] };
}

/** The columns of all the parts, each in the type that it would have had if they were read as one. */
export function mergedColumns(staging: Staging, what: string): Column[] {
  const all = partsOf(staging).flatMap((part) => part.columns);
  const merged: Column[] = [];
  for (const { name, type } of all) {
    const known = findColumn(merged, name);
    const wider = widerType(known?.type ?? NULL, type);
    if (known && !wider && !isInferred(staging, name)) {
      throw new InputError(
        `The files of ${what} disagree on the column "${name}": ${typeName(known.type)} and ${typeName(type)}. ` +
          'Declare one type for it with "types".',
      );
    }
    if (known) known.type = wider ?? typeOfBoth(known.type, type);
    else merged.push({ name, type });
  }
  return merged;
}

function typeOfBoth(a: DataType, b: DataType): DataType {
  if (isNumber(a) && isNumber(b) && [a.kind, b.kind].includes('float')) return DOUBLE;
  return [a, b].every(isInstant) ? TIMESTAMPTZ : TEXT;
}

/** Unloads the parts that no cast can bring to these types, so that they are read again from their text. */
export function imposeTypes(staging: Staging, columns: readonly Column[]): Staging {
  const outOfReach = (part: StagedPart, { name, type }: Column): boolean => {
    const wider = widerType(findColumn(part.columns, name)?.type ?? NULL, type);
    return !wider || !sameType(wider, type);
  };
  const parts = partsOf(staging);
  const imposed = columns.filter((column) => parts.some((part) => outOfReach(part, column)));
  const repeated = imposed.find(({ name, type }) => sameType(findColumn(staging.imposed, name)?.type ?? NULL, type));
  if (repeated) throw new InputError(`The files disagree on the type of "${repeated.name}". Declare it with "types".`);
  return {
    pins: staging.pins,
    parts: parts.map((part) => (imposed.some((column) => outOfReach(part, column)) ? null : part)),
    imposed: [...imposed, ...staging.imposed.filter(({ name }) => !findColumn(imposed, name))],
  };
}

export function warningsOf(staging: Staging, columns: readonly Column[]): string[] {
  const parts = partsOf(staging);
  const patchy = columns.filter(({ name }) => parts.some((part) => !findColumn(part.columns, name)));
  return [
    ...parts.flatMap((part) => part.warnings),
    ...patchy.map(({ name }) => `Some files lack "${name}", which other files have. Their rows are null there.`),
  ];
}
