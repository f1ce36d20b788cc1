import { z } from 'zod';
import { columnName, columnNames, duration } from '../config/schemas';
import type { CompareRules, PerColumn } from '../model/compare-rules';

const TOLERANCE_HINT = 'write a tolerance as a number that is not negative, such as 0.01.';

const tolerance = z.union([z.number(), z.string()], { error: TOLERANCE_HINT }).check((context) => {
  const input = context.value;
  if (/^\+?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?$/i.test(String(input))) return;
  const hint = String(input).endsWith('%') ? 'write a tolerance as a fraction: 0.01 is 1%.' : TOLERANCE_HINT;
  context.issues.push({ code: 'custom', input, message: `"${input}": ${hint}` });
});

const timeTolerance = z.union([z.number(), z.string()]).transform((value, context) => {
  const [issue] = duration.safeParse(String(value)).error?.issues ?? [];
  if (issue) context.addIssue({ code: 'custom', message: issue.message });
  return String(value);
});

const perColumn = <T>(value: z.ZodType<T>): z.ZodType<PerColumn<T>> =>
  z.union([value, z.record(z.string(), value)], { error: 'write one value, or a map of column to value.' });

const knownDifference = z
  .strictObject({
    name: z.string().optional(),
    types: z.array(z.string()).min(1).optional(),
    columns: columnNames.optional(),
    transformation: z.string().includes('{input}', { error: 'use {input} for the value, such as trim({input}).' }),
    flags: z.array(z.literal('nullcheck')).optional(),
  })
  .refine((known) => known.types ?? known.columns, { error: 'add `types` or `columns`, to say where it applies.' });

/** The rules as code spells them. */
export const rulesShape = {
  map: z.record(z.string(), columnName).optional(),
  ignore: columnNames.optional(),
  absTol: perColumn(tolerance).optional(),
  relTol: perColumn(tolerance).optional(),
  relTo: z.enum(['base', 'compare']).optional(),
  timeTol: perColumn(timeTolerance).optional(),
  ignoreCase: z.boolean().optional(),
  ignoreSpaces: z.boolean().optional(),
  knownDifferences: z.array(knownDifference).optional(),
};

function respell<Value>(rules: Record<string, Value>, spell: (key: string) => string): Record<string, Value> {
  const given = Object.entries(rules).filter(([, value]) => value !== undefined);
  return Object.fromEntries(given.map(([key, value]) => [spell(key), value]));
}

/** `absTol` becomes `abs-tol`. */
export function spellAsInFile<Value>(rules: Record<string, Value>): Record<string, Value> {
  return respell(rules, (key) => key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`));
}

/** The rules as a file spells them. */
export const compareRulesSchema: z.ZodType<CompareRules> = z
  .strictObject(spellAsInFile<z.ZodType>(rulesShape))
  .transform((rules) => respell(rules, (key) => key.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase())));
