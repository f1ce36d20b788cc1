import { findColumn, hasName } from '../model/columns';
import {
  type Column,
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
import { InputError, present } from '../model/errors';
import type { StagedPart, Staging } from './run-state';

function partsOf({ parts }: Staging): StagedPart[] {
  return parts.map((part) => present(part, 'a staged part'));
}

export function isInferred(staging: Staging, name: string): boolean {
  const found = partsOf(staging).every((part) => hasName(part.inferred, name) || !findColumn(part.columns, name));
  return found || findColumn(staging.imposed, name) !== undefined;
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
