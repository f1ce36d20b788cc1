import { z } from 'zod';
import { columnName, readable } from '../config/schemas';
import { isNumberText } from '../model/text';
import { parseInstant } from './values/times';

/** Leaves a missing value to the common message. */
export function hint(mend: string): { error: (issue: { input?: unknown }) => string | undefined } {
  return { error: ({ input }) => (input === undefined ? undefined : `${JSON.stringify(input)}: ${mend}`) };
}

const YES = /^(true|t|yes|y|on|1)$/i;
const NO = /^(false|f|no|n|off|0)$/i;
const FLAG = hint('write true or false.');

/** SparkDQ's files are YAML 1.1 and read by Pydantic, where `yes` and `"true"` are true too. */
export const flag = z
  .union([z.boolean(), z.string(), z.number()], FLAG)
  .refine((word) => YES.test(String(word)) || NO.test(String(word)), { ...FLAG, abort: true })
  .transform((word) => YES.test(String(word)));

export const flagPair = z.tuple([flag, flag], hint('write one for each bound, such as [true, false].'));

const NUMBER = hint('write a number, such as 0 or 12.50.');

/** A number as exact text. YAML 1.1 allows `1_000`. */
export const exactNumber = z
  .union([z.number(), z.string()], NUMBER)
  .transform((number) =>
    String(number)
      .trim()
      .replace(/(?<=\d)_(?=\d)/g, ''),
  )
  .refine(isNumberText, { ...NUMBER, abort: true });

export function wholeNumber(least: number): z.ZodType<number, number | string> {
  const mend = hint(`write a whole number from ${least}.`);
  return exactNumber.transform(Number).refine((n) => Number.isSafeInteger(n) && n >= least, { ...mend, abort: true });
}

export const ratio = exactNumber.transform(Number).refine((n) => n >= 0 && n <= 1, hint('write a share from 0 to 1.'));

export const time = z
  .string(hint('write a date such as 2025-03-14, or a time such as 2025-03-14T02:00:00Z.'))
  .superRefine(readable(parseInstant));

export const columnList = z
  .array(columnName, hint('write a list of column names, such as [email].'))
  .min(1, 'name at least one column.');

/** The parameters that hold SQL, which is vetted when the list is read. */
export const EXPRESSIONS = z.registry<{ sparkQuotes: boolean }>();

export function expressionText(sparkQuotes = false): z.ZodType<string, string | number> {
  const schema = z.union([z.string(), z.number()], hint('write a SQL expression, as text.')).transform(String);
  EXPRESSIONS.add(schema, { sparkQuotes });
  return schema;
}

export const nullPolicy = { 'treat-null-as-failure': flag.default(false) };

/** The complaint of a refinement that holds a lower bound against the upper one. */
export function inOrder(lower: string, upper: string): { path: string[]; error: string } {
  return { path: [lower], error: `this is above ${upper}. Swap them.` };
}
