import { columnsNotIn, findColumn } from './columns';
import { JSON_VALUE_FORMAT, PLAIN_VALUE_FORMAT, type ValueFormat } from './value-format';

export interface IntegerType {
  kind: 'integer';
  bits: 8 | 16 | 32 | 64 | 128;
  unsigned?: boolean;
}

export interface DecimalType {
  kind: 'decimal';
  precision: number;
  scale: number;
}

/**
 * The type of a column. `null` is the type of a column that has held no value yet. A text column's `spelling` is the
 * format in which it writes numbers and dates. A date's `zone` says where its days start, for a comparison with times.
 */
export type DataType =
  | { kind: 'text'; spelling?: ValueFormat }
  | { kind: 'null' | 'boolean' | 'time' | 'binary' | 'uuid' | 'interval' }
  | { kind: 'date'; zone?: string }
  | IntegerType
  | DecimalType
  | { kind: 'float'; bits: 32 | 64 }
  | { kind: 'timestamp'; zoned: boolean; nanos?: boolean }
  | { kind: 'list'; item: DataType }
  | { kind: 'map'; key: DataType; value: DataType }
  | { kind: 'struct'; fields: Column[] };

/** A column's name and type. */
export interface Column {
  name: string;
  type: DataType;
}

export const NULL: DataType = { kind: 'null' };
export const TEXT: DataType = { kind: 'text' };
/** The type `json`. It is stored as any other text, and compared by the value that the text holds. */
export const JSON_TEXT: DataType = { kind: 'text', spelling: JSON_VALUE_FORMAT };
export const BOOLEAN: DataType = { kind: 'boolean' };
export const BIGINT: DataType = { kind: 'integer', bits: 64 };
export const DOUBLE: DataType = { kind: 'float', bits: 64 };
export const DATE: DataType = { kind: 'date' };
export const TIMESTAMP: DataType = { kind: 'timestamp', zoned: false };
export const TIMESTAMPTZ: DataType = { kind: 'timestamp', zoned: true };

export const MAX_DECIMAL_DIGITS = 38;

const INTEGER_NAMES = { 8: 'tinyint', 16: 'smallint', 32: 'int', 64: 'bigint', 128: 'hugeint' };

/** The name that users read and write, such as `bigint`, `decimal(18,2)` or `array<string>`. */
export function typeName(type: DataType): string {
  switch (type.kind) {
    case 'text':
      return 'string';
    case 'integer':
      return (type.unsigned ? 'u' : '') + INTEGER_NAMES[type.bits];
    case 'decimal':
      return `decimal(${type.precision},${type.scale})`;
    case 'float':
      return type.bits === 32 ? 'float' : 'double';
    case 'timestamp':
      return type.nanos ? 'timestamp_ns' : type.zoned ? 'timestamptz' : 'timestamp';
    case 'list':
      return `array<${typeName(type.item)}>`;
    case 'map':
      return `map<${typeName(type.key)},${typeName(type.value)}>`;
    case 'struct':
      return `struct<${type.fields.map((field) => `${field.name}:${typeName(field.type)}`).join(',')}>`;
    default:
      return type.kind;
  }
}

export function valueFormatOf(type: DataType): ValueFormat {
  return (type.kind === 'text' && type.spelling) || PLAIN_VALUE_FORMAT;
}

export function holdsJson(type: DataType): boolean {
  return valueFormatOf(type).holds === 'json';
}

/**
 * How one text column writes numbers and dates. This can vary between exports, so it is kept apart from a table's
 * stored types.
 */
export interface ColumnValueFormat {
  name: string;
  spelling: ValueFormat;
}

export function withValueFormats(columns: readonly Column[], valueFormats: readonly ColumnValueFormat[]): Column[] {
  return columns.map((column) => {
    const { kind } = column.type;
    const found = (kind === 'text' || kind === 'date') && findColumn(valueFormats, column.name);
    if (!found) return column;
    const { spelling } = found;
    return { ...column, type: kind === 'text' ? { kind, spelling } : { kind: 'date', zone: spelling.zone } };
  });
}

export function sameType(a: DataType, b: DataType): boolean {
  return typeName(a) === typeName(b);
}

export function isExactNumber(type: DataType): type is IntegerType | DecimalType {
  return type.kind === 'integer' || type.kind === 'decimal';
}

export function isNumber(type: DataType): boolean {
  return isExactNumber(type) || type.kind === 'float';
}

export function isInstant(type: DataType): boolean {
  return type.kind === 'date' || type.kind === 'timestamp';
}

export function isNested(type: DataType): boolean {
  return type.kind === 'list' || type.kind === 'map' || type.kind === 'struct';
}

export function isFractional(type: DataType): boolean {
  return type.kind === 'float' || (type.kind === 'decimal' && type.scale > 0);
}

/** Whether the type passes the test, or has one within it that does. */
export function hasWithin(type: DataType, test: (type: DataType) => boolean): boolean {
  if (test(type)) return true;
  if (type.kind === 'list') return hasWithin(type.item, test);
  if (type.kind === 'map') return hasWithin(type.key, test) || hasWithin(type.value, test);
  return type.kind === 'struct' && type.fields.some((field) => hasWithin(field.type, test));
}

/** The type with each of its non-nested types replaced, at any depth. */
export function mapLeafTypes(type: DataType, replace: (leaf: DataType) => DataType): DataType {
  const inner = (part: DataType): DataType => mapLeafTypes(part, replace);
  if (type.kind === 'list') return { kind: 'list', item: inner(type.item) };
  if (type.kind === 'map') return { kind: 'map', key: inner(type.key), value: inner(type.value) };
  if (type.kind !== 'struct') return replace(type);
  return { kind: 'struct', fields: type.fields.map(({ name, type }) => ({ name, type: inner(type) })) };
}

/** How many digits the type can hold on each side of the decimal point. */
export function digitCapacity(type: IntegerType | DecimalType): { whole: number; scale: number } {
  if (type.kind === 'decimal') return { whole: type.precision - type.scale, scale: type.scale };
  return { whole: String(2n ** BigInt(type.unsigned ? type.bits : type.bits - 1)).length, scale: 0 };
}

/** A type that holds every value of both types without loss, if there is one. */
export function widerType(a: DataType, b: DataType): DataType | undefined {
  if (b.kind === 'null' || sameType(a, b)) return a;
  if (a.kind === 'null') return b;
  if (a.kind === 'integer' && b.kind === 'integer' && !a.unsigned === !b.unsigned) return a.bits > b.bits ? a : b;
  if (a.kind === 'float' && b.kind === 'float') return DOUBLE;
  if (a.kind === 'timestamp' && b.kind === 'timestamp') return a.nanos ? a : b.nanos ? b : TIMESTAMPTZ;
  if (a.kind === 'struct' && b.kind === 'struct') return widerStruct(a.fields, b.fields);
  if (a.kind === 'list' && b.kind === 'list') {
    const item = widerType(a.item, b.item);
    return item && { kind: 'list', item };
  }
  if (!isExactNumber(a) || !isExactNumber(b)) return undefined;
  const scale = Math.max(digitCapacity(a).scale, digitCapacity(b).scale);
  const precision = Math.max(digitCapacity(a).whole, digitCapacity(b).whole) + scale;
  return precision <= MAX_DECIMAL_DIGITS ? { kind: 'decimal', precision, scale } : undefined;
}

/** A field that one side lacks is null there. DuckDB casts by name, but only if the two share a field. */
function widerStruct(a: readonly Column[], b: readonly Column[]): DataType | undefined {
  const added = columnsNotIn(b, a);
  const kept = a.flatMap(({ name, type }) => {
    const wider = widerType(type, findColumn(b, name)?.type ?? NULL);
    return wider ? [{ name, type: wider }] : [];
  });
  return kept.length === a.length && added.length < b.length
    ? { kind: 'struct', fields: [...kept, ...added] }
    : undefined;
}

/** Whether `to` holds every value of `from` without loss. */
export function fitsInto(from: DataType, to: DataType): boolean {
  const wider = widerType(from, to);
  return wider !== undefined && sameType(wider, to);
}

/**
 * The nearest type that every Delta Lake reader supports, with no optional table feature. Times without a zone are UTC.
 */
export function storableType(type: DataType): DataType {
  switch (type.kind) {
    case 'integer':
      if (type.bits === 128) return { kind: 'decimal', precision: MAX_DECIMAL_DIGITS, scale: 0 };
      if (!type.unsigned) return type;
      return type.bits === 64 ? { kind: 'decimal', precision: 20, scale: 0 } : BIGINT;
    case 'timestamp':
      return TIMESTAMPTZ;
    case 'time':
    case 'uuid':
    case 'interval':
      return TEXT;
    default:
      return isNested(type) ? mapLeafTypes(type, storableType) : type;
  }
}
