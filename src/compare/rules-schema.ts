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

/** The rules as a file spells them. */
export const compareRulesSchema: z.ZodType<CompareRules> = z
  .strictObject({
    map: z.record(z.string(), columnName).optional(),
    ignore: columnNames.optional(),
    'abs-tol': perColumn(tolerance).optional(),
    'rel-tol': perColumn(tolerance).optional(),
    'rel-to': z.enum(['base', 'compare']).optional(),
    'time-tol': perColumn(timeTolerance).optional(),
    'ignore-case': z.boolean().optional(),
    'ignore-spaces': z.boolean().optional(),
    'known-differences': z.array(knownDifference).optional(),
  })
  .transform((rules) => respell(rules, (key) => key.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase())));

/** Rules from code, in the form that the schema checks. */
export function spellAsInFile(rules: CompareRules): Record<string, unknown> {
  return respell(rules, (key) => key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`));
}

function respell(rules: object, spell: (key: string) => string): Record<string, unknown> {
  const given = Object.entries(rules).filter(([, value]) => value !== undefined);
  return Object.fromEntries(given.map(([key, value]) => [spell(key), value]));
}
