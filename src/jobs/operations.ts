import { z } from 'zod';
import { duration } from '../config/schemas';
import { messageOf } from '../model/errors';
import { DEFAULT_QUIET_MS, EVENTS, type Operations, type Schedule, type WaitFor } from '../model/operations';

const CRON_HINT = 'write five fields (minute, hour, day, month, weekday), such as "0 2 * * *".';

function cronProblem(text: string): string | undefined {
  // The parser knows extensions, such as L and #, that Temporal does not.
  const plain = /^((\*|\?|\d+|[a-z]{3})([-,/](\d+|[a-z]{3}))*( +|$)){5}$/i.test(text);
  if (!plain && !/^@(hourly|daily|weekly|monthly|yearly)$/.test(text)) return `"${text}": ${CRON_HINT}`;
  try {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- only a job with a schedule pays for loading it
    (require('cron-parser') as typeof import('cron-parser')).CronExpressionParser.parse(text);
    return undefined;
  } catch (error) {
    return `"${text}": ${messageOf(error)}; ${CRON_HINT}`;
  }
}

const cron = z
  .string({ error: CRON_HINT })
  .trim()
  .superRefine((text, context) => {
    const message = cronProblem(text);
    if (message) context.addIssue({ code: 'custom', message });
  });

const timezone = z.string().transform((name, context) => {
  try {
    const known = new Intl.DateTimeFormat('en', { timeZone: name }).resolvedOptions().timeZone;
    // Temporal, unlike JavaScript, minds the letter case.
    return known.toLowerCase() === name.toLowerCase() ? known : name;
  } catch {
    context.addIssue({ code: 'custom', message: `"${name}" is not a time zone. Write one such as Europe/Berlin.` });
    return z.NEVER;
  }
});

const interval = duration.refine((length) => length >= 1000, 'write at least 1s.');

const schedule = z
  .strictObject({ cron: cron.optional(), timezone: timezone.optional(), every: interval.optional() })
  .transform((given, context): Schedule => {
    if (given.cron && !given.every) return { cron: given.cron, timezone: given.timezone ?? 'UTC' };
    if (given.every && !given.cron && !given.timezone) return { everyMs: given.every };
    context.addIssue({ code: 'custom', message: 'write either cron, with a timezone if you like, or every.' });
    return z.NEVER;
  });

const waitFor = z
  .strictObject({
    marker: z.string().min(1).optional(),
    deadline: duration.default(6 * 3_600_000),
    poll: interval.default(60_000),
    quiet: duration.default(DEFAULT_QUIET_MS),
  })
  .transform(({ marker, deadline, poll, quiet }): WaitFor => ({
    marker,
    deadlineMs: deadline,
    pollMs: poll,
    quietMs: quiet,
  }));

const notification = z.strictObject({
  url: z.string().regex(/^(https?:\/\/|\$\{)/, 'write an http or https address, or a ${VAR} that holds one.'),
  format: z.enum(['json', 'slack']).default('json'),
  on: z.array(z.enum(EVENTS)).default([...EVENTS]),
});

/** The keys of a job file that say when it runs and who is told. */
export const operationsShape = {
  schedule: schedule.optional(),
  'wait-for': waitFor.optional(),
  notifications: z.array(notification).optional(),
  'task-queue': z.string().min(1).optional(),
} satisfies z.ZodRawShape;

export function toOperations(parsed: z.output<z.ZodObject<typeof operationsShape>>): Operations {
  return {
    schedule: parsed.schedule,
    waitFor: parsed['wait-for'],
    notifications: parsed.notifications ?? [],
    taskQueue: parsed['task-queue'],
  };
}
