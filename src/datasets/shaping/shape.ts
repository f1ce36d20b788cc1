// Shapes a dataset: applies the options `derive`, `where` and `drop` to its typed rows, in that order. The JSON column
// UNREAD says what could not be read in a row: a ragged line (one with the wrong number of fields), or misfits (values
// that do not fit their column). A row whose expression fails gets a misfit there, with the values that it read.
import { findColumn, hasName, quoteNames } from '../../model/columns';
import { type Column, type DataType, NULL, TEXT, typeName, widerType } from '../../model/data-type';
import { type DatasetSpec, UNREAD } from '../../model/dataset';
import { isDiscarded, isDropped, isUnused } from '../../model/shaping';
import type { Engine } from '../../sql/engine';
import { type Expression, parseCondition } from '../../sql/expression';
import { withoutNegativeZero } from '../../sql/negative-zero';
import { id, or, sql, type Sql } from '../../sql/sql';
import { attempt } from '../../sql/attempt';
import { convert } from '../convert';
import { textOf } from '../output/value-text';
import type { Placeholders } from '../placeholders';
import type { Source } from '../source';
import { withinCalendar } from '../typing/conversion';
import type { Outline } from '../typing/outline';
import type { AllowedValues } from '../typing/slot-conversion';
import { filtered, MISFIT_COLUMNS } from '../typing/query';
import { bindDerivation, type Derivation, failureMessage, raisesError, ShapingError, storedTypeOf } from './derivation';
import { bindPartialFilter } from './partial-filter';
import { derivingAroundUnchanged } from './unchanged-inputs';

export interface ShapingRequest {
  source: Source;
  spec: DatasetSpec;
  derivations: readonly Derivation[];
  /** The names of the key's columns. */
  key?: readonly string[];
  /** The table's columns so far. */
  established?: readonly Column[];
  /** Which types and values are allowed. */
  keeping?: AllowedValues;
  /** For a partial export, which has only the rows that changed: what stands for a value that has not changed. */
  placeholders?: Placeholders;
}

/** A column with values that a derived column is computed from, in the type that the expression saw. */
export interface DerivedInput extends Column {
  /** Whether a text function reads it, and so sees how its type prints a value. */
  isReadAsText: boolean;
}

export interface Shaping {
  /** The columns of the result. The type of a text column says how it writes numbers and dates. */
  columns: Column[];
  /**
   * The derived columns whose type counts as declared by the user: the expression states it, as a cast does, or the
   * stored type cannot be widened to it.
   */
  declared: string[];
  /** The SQL and the type of each derived column. Equal inputs give equal values for as long as these are equal. */
  meanings: string[];
  /** What the expressions read. */
  derivedInputs: DerivedInput[];
  /** Says which inputs of an expression the dataset lacks. */
  warnings: string[];
  /** Gives the query of the result for the query of the typed rows. */
  apply(query: Sql): Sql;
}

const unread = id(UNREAD);
const IS_RAGGED = sql`json_exists(${unread}, '$.ragged')`;
/** The value of an expression before it is converted to its column's type. */
const RESULT = id('_reconcile_derived');

/**
 * Whether a column that the result lacks is read as text, instead of having its type inferred. A text function then
 * sees the cell as it was written, whatever the other rows hold. `isDeclared` says whether `types` names the column.
 */
export function staysAsWritten(
  { name, slots }: Outline,
  { spec, derivations }: Pick<ShapingRequest, 'spec' | 'derivations'>,
  isDeclared: boolean,
): boolean {
  if (isUnused(spec, name)) return true;
  const isReadAsText = derivations.some(({ textInputs }) => hasName(textInputs, name));
  return isDiscarded(spec, name) && isReadAsText && !isDeclared && slots.every(({ field }) => !field.type);
}

/**
 * Refuses a name under `drop` that is none of the `known` ones, since a typo would let the real column through. Once
 * there is a table, the export may just have lost the column, which gives a warning.
 */
export function checkDropped({ source, spec, established = [] }: ShapingRequest, known: readonly string[]): string[] {
  const names = [...known, ...Object.keys(spec.derive ?? {})];
  const unknown = (spec.drop ?? []).filter((name) => !hasName(names, name));
  if (unknown.length === 0 || known.length === 0) return [];
  const problem = `The option drop names ${quoteNames(unknown)}, which ${source.name} does not have.`;
  if (established.length > 0) return omitsNulls(source) ? [] : [problem];
  throw new ShapingError(`${problem} The columns are: ${quoteNames([...new Set(names)])}.`, ['drop']);
}

/** Whether a column may be absent only because no row has a value for it, as in JSON or in an empty file. */
function omitsNulls({ pieces }: Source): boolean {
  return pieces.some((piece) => piece.omitsNulls ?? piece.fields.every(({ type }) => type?.kind === 'null'));
}

/** `typed` are the dataset's own columns. The type of a text column says how it writes numbers and dates. */
export async function bindShaping(engine: Engine, request: ShapingRequest, typed: readonly Column[]): Promise<Shaping> {
  const { source, spec, established = [], keeping = 'as-read', key = [], placeholders } = request;
  const columns = [...typed];
  const steps: ((query: Sql) => Sql)[] = [];
  const declared: string[] = [];
  const meanings: string[] = [];
  const derivedInputs: DerivedInput[] = [];
  const warnings: string[] = [];
  for (const derivation of request.derivations) {
    const replaced = findColumn(columns, derivation.name);
    // In the expression of a new column, an unknown name is more likely a typo.
    const isKnown = findColumn(established, derivation.name) !== undefined || isDropped(spec, derivation.name);
    const lacking = derivation.inputs.filter((name) => !findColumn(columns, name));
    // A partial export of deletes alone may have only the key, so inputs may be absent from it. That is safe if their
    // absence leaves a stored column missing, which is noticed if the export has other rows too.
    const isMissed =
      (!replaced && lacking.length === derivation.inputs.length) ||
      lacking.every((name) => findColumn(established, name));
    const mayBeAbsent =
      established.length > 0 && isKnown && (omitsNulls(source) || (placeholders !== undefined && isMissed));
    const absent = mayBeAbsent ? lacking : [];
    // A column whose inputs are all absent is absent too, and is judged like any other missing column.
    if (!replaced && absent.length > 0 && absent.length === derivation.inputs.length) continue;
    if (absent.length > 0) {
      warnings.push(
        `No row of ${source.name} has ${quoteNames([...new Set(absent)])}, so ${quoteNames([derivation.name])} is derived from null there.`,
      );
    }
    const bound = await bindDerivation(
      engine,
      derivation,
      [...columns, ...absent.map((name) => ({ name, type: NULL }))],
      spec,
    );
    const isStored = keeping !== 'as-read' && !isDropped(spec, derivation.name);
    const type = isStored ? storedTypeOf(derivation, bound, established) : bound.type;
    const column = { name: replaced?.name ?? derivation.name, type };
    const inputs = bound.columns.filter((input) => input.type.kind !== 'null');
    for (const input of inputs) {
      derivedInputs.push({ ...input, isReadAsText: hasName(derivation.textInputs, input.name) });
    }
    const step = { column, bound, inputs, replaces: replaced !== undefined, limitsYears: keeping === 'stored', key };
    const derive = (query: Sql): Sql => withDerived(query, step);
    steps.push(placeholders ? (query) => derivingAroundUnchanged(query, derive, step, placeholders) : derive);
    columns.splice(replaced ? columns.indexOf(replaced) : columns.length, 1, column);
    const before = findColumn(established, column.name)?.type ?? NULL;
    if (derivation.statesType || (isStored && !widerType(before, type))) declared.push(column.name);
    meanings.push(`${bound.value.text} ${typeName(type)}`);
  }
  if (spec.where && placeholders) {
    steps.push(await bindPartialFilter(engine, spec.where, { spec, columns, established, placeholders }));
  } else if (spec.where) {
    const condition = await parseCondition(engine, spec.where, columns, 'The option where');
    steps.push((query) => filtered(query, condition, columns));
  }
  const kept = columns.filter(({ name }) => !isDropped(spec, name));
  if (kept.length === 0) throw new ShapingError(`The option drop leaves ${source.name} without columns.`, ['drop']);
  if (spec.derive ?? spec.drop) steps.push((query) => withOnly(query, kept, columns));
  if (keeping === 'stored' && typed.some(({ name }) => isDropped(spec, name))) steps.push(withoutRaggedText);
  return {
    columns: kept,
    declared,
    meanings,
    derivedInputs,
    warnings,
    apply: (query) => steps.reduce((rows, step) => step(rows), query),
  };
}

interface Step {
  column: Column;
  bound: Expression;
  /** The columns with values that the expression reads. */
  inputs: Column[];
  /** Whether the rows have a column of this name already. */
  replaces: boolean;
  /** Whether a time outside the years 1 to 9999 is a misfit. */
  limitsYears: boolean;
  /** The names of the key's columns. */
  key: readonly string[];
}

/** Adds one derived column to the query, and notes in UNREAD why a row's value could not be computed. */
function withDerived(query: Sql, { column, bound, inputs, replaces, limitsYears, key }: Step): Sql {
  const { name, type } = column;
  const names = inputs.map((input) => input.name);
  const hasMisfitIn = (some: string[]): Sql => sql`list_has_any(${MISFIT_COLUMNS}, [${some}]::VARCHAR[])`;
  // A cell that could not be read is null, and the expression must not take that for its value.
  const lacksInput = sql`CASE WHEN ${IS_RAGGED} THEN ${or(names.map((input) => sql`${id(input)} IS NULL`))}
    ELSE ${hasMisfitIn(names)} END`;
  const computed = sql`SELECT *, CASE WHEN ${unread} IS NULL OR NOT ${lacksInput} THEN ${attempt(bound.value)} END AS ${RESULT}
    FROM (${query})`;
  const converted = convert(RESULT, bound.type, type).value;
  const value = limitsYears ? withinCalendar({ value: converted, fallible: true }, type).value : converted;

  const marked = (message: string): Sql => {
    const misfit = sql`to_json({'column': ${name}, 'value': ${originalOf(inputs)}, 'message': ${message}, 'derived': true})`;
    return sql`to_json({misfits: list_append(json_extract(coalesce(${unread}, '{}'), '$.misfits[*]'), ${misfit})})::VARCHAR`;
  };
  const fault = sql`CASE WHEN ${value} IS NOT NULL THEN ${unread}
    WHEN ${unread} IS NOT NULL AND (${IS_RAGGED} OR ${hasMisfitIn([name])}) THEN ${unread}
    WHEN ${unread} IS NOT NULL AND ${lacksInput} THEN ${marked(`${quoteNames([name])} is derived from a value that could not be read.`)}
    WHEN ${RESULT} IS NOT NULL THEN ${marked(misfitMessage(name, type))}
    WHEN ${raisesError(bound)} THEN ${marked(failureMessage(name))} ELSE ${unread} END`;
  const superseded = [RESULT, unread, ...(replaces ? [id(name)] : [])];
  return sql`SELECT * EXCLUDE (${superseded}), ${withoutNegativeZero(value, column, key)} AS ${id(name)}, ${fault} AS ${unread}
    FROM (${computed})`;
}

function misfitMessage(name: string, type: DataType): string {
  return `The derived value does not fit ${typeName(type)}, the type of the column ${quoteNames([name])}. To change that type, put a cast around the expression.`;
}

/** What an expression read, as text: the value itself if there is one, and otherwise a JSON object of them. */
function originalOf(inputs: readonly Column[]): Sql {
  const [first, another] = inputs;
  if (!first) return sql`''`;
  const text = ({ name, type }: Column): Sql => sql`${textOf(id(name), type.kind === 'text' ? TEXT : type)}::VARCHAR`;
  if (!another) return sql`coalesce(${text(first)}, '')`;
  return sql`json_object(${inputs.flatMap((input) => [input.name, text(input)])})::VARCHAR`;
}

/** Selects the `kept` columns in their order, followed by those that the reader adds to `all`, such as UNREAD. */
function withOnly(query: Sql, kept: readonly Column[], all: readonly Column[]): Sql {
  const names = (columns: readonly Column[]): Sql[] => columns.map(({ name }) => id(name));
  return sql`SELECT ${names(kept)}, * EXCLUDE (${names(all)}) FROM (${query})`;
}

/** A line that could not be split into its fields holds the dropped ones too, so only its file and number are kept. */
function withoutRaggedText(query: Sql): Sql {
  const message = sql`concat(${unread} ->> '$.ragged.message', ' Its text is not kept, since it holds a dropped column.')`;
  const blanked = sql`json_merge_patch(${unread}, to_json({ragged: {text: '', message: ${message}}}))::VARCHAR`;
  return sql`SELECT * REPLACE (CASE WHEN ${IS_RAGGED} THEN ${blanked} ELSE ${unread} END AS ${unread}) FROM (${query})`;
}
