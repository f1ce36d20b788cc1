import type { Column, DataType } from '../model/data-type';
import { EngineError, InputError, present } from '../model/errors';
import type { Engine } from './engine';
import { unreadIn } from './expression/operands';
import { renderTree } from './expression/render';
import { respell } from './expression/respell';
import { textTypeOf } from './expression/text-type';
import { literalIn, syntaxTree } from './expression/tree';
import { id, sql, type Sql } from './sql';
import { noRows } from './types';

export interface ExpressionOptions {
  /** What `current_date` and `now()` mean. Without it they are refused, since the answer would change with the clock. */
  asOf?: string;
  /** Reads quotes as Spark does: `"a"` is text, and a backslash in text escapes. */
  sparkQuotes?: boolean;
  /** Refuses an expression that is not true or false. */
  condition?: boolean;
}

export interface Expression {
  value: Sql;
  type: DataType;
  /** The columns that it reads. */
  columns: Column[];
  /** Set if it is nothing but text in quotes. */
  literal?: string;
}

/**
 * Turns a user's expression into SQL over the unqualified columns of one row. The user's text is never run: the SQL is
 * written anew from the syntax tree, and only from the parts that docs/expressions.md lists.
 */
export async function bindExpression(
  engine: Engine,
  text: string,
  columns: readonly Column[],
  role: string,
  options: ExpressionOptions = {},
): Promise<Expression> {
  const used = new Set<Column>();
  const typesOf = async (values: Sql[]): Promise<DataType[]> => {
    const named = values.map((value, at) => sql`${value} AS ${id(`__value${at}`)}`);
    return (await engine.describe(sql`(SELECT ${named} FROM ${noRows(columns)})`)).map(({ type }) => type);
  };
  const typeOf = async (value: Sql): Promise<DataType> => present((await typesOf([value]))[0], 'the type of a value');
  try {
    const tree = await syntaxTree(engine, respell(text, columns, options.sparkQuotes ?? false));
    const value = await renderTree(tree, { columns, used, typesOf, asOf: options.asOf });
    if (!options.condition) {
      const found = await typeOf(value);
      const literal = literalIn(tree);
      return { value, type: found.kind === 'text' ? textTypeOf(tree, columns) : found, columns: [...used], literal };
    }
    // An untyped null, such as a column without values, takes the type of its neighbour here.
    const type = await typeOf(sql`coalesce(${value}, NULL::BOOLEAN)`);
    if (type.kind !== 'boolean') throw new InputError('It is not true or false. Write a condition, such as qty > 0.');
    return { value: sql`CAST(${value} AS BOOLEAN)`, type, columns: [...used] };
  } catch (cause) {
    if (!(cause instanceof InputError || (cause instanceof EngineError && !cause.transient))) throw cause;
    // No row has been read, so DuckDB's message quotes nothing but the expression.
    throw new InputError(`${role}: the expression ${JSON.stringify(text)} cannot be used. ${reasonOf(cause)}`, {
      cause,
    });
  }
}

/** An error's first line, without DuckDB's name for its class. */
export function reasonOf({ message }: Error): string {
  const unread = unreadIn(message);
  if (unread !== undefined) return `${JSON.stringify(unread)} is not the number or date that it needs`;
  return message.replace(/^[\w ]+ Error: |\n[^]*/g, '');
}

/** Refuses what is wrong with an expression whatever the columns are: its syntax, its functions and its patterns. */
export async function vetExpression(engine: Engine, text: string, options: ExpressionOptions): Promise<void> {
  const tree = await syntaxTree(engine, respell(text, [], options.sparkQuotes ?? false));
  await renderTree(tree, { used: new Set(), typesOf: () => Promise.resolve([]), asOf: options.asOf });
}

/** `role` opens the message of a refusal, such as "The dataset's where". */
export async function parseCondition(engine: Engine, text: string, columns: Column[], role: string): Promise<Sql> {
  return (await bindExpression(engine, text, columns, role, { condition: true })).value;
}
