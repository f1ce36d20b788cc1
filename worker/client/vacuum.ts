// Turns the options of the client's `vacuum` into the request that the job's workflow is sent.
import { z } from 'zod';
import { inlineConfig } from '../../src/config/config-file';
import { duration } from '../../src/config/schemas';
import { validate } from '../../src/config/validate';
import type { LoadedJob } from '../../src/jobs/load-job';
import { DEFAULT_RETAIN_MS } from '../../src/model/operations';
import type { VacuumRequest } from '../../src/model/vacuum';

const milliseconds = z.number().min(0);

// A misspelled option is refused, since the default might remove files that the caller meant to keep.
const optionsSchema = z
  .strictObject({
    /** Keeps files that fell out of use more recently than this, such as `30d`. Default: the job's, or 7 days. */
    retain: duration.optional(),
    /** The same for quarantined rows. Default: the job's, or 90 days, or `retain` if that is longer. */
    retainQuarantine: duration.optional(),
    /** `retain`, in milliseconds. */
    retainMs: milliseconds.optional(),
    /** `retainQuarantine`, in milliseconds. */
    retainQuarantineMs: milliseconds.optional(),
    /** Counts the files, and removes none. */
    dryRun: z.boolean().optional(),
  })
  .refine((given) => given.retain === undefined || given.retainMs === undefined, 'give retain or retainMs, not both.')
  .refine(
    (given) => given.retainQuarantine === undefined || given.retainQuarantineMs === undefined,
    'give retainQuarantine or retainQuarantineMs, not both.',
  );

/** The options of `reconcile vacuum`. */
export type VacuumOptions = z.input<typeof optionsSchema>;

export function vacuumRequest({ job, operations }: LoadedJob, options: VacuumOptions): VacuumRequest {
  const given = validate(optionsSchema, inlineConfig(options, 'The options of vacuum'));
  return {
    job: job.name,
    retainMs: given.retain ?? given.retainMs ?? operations.vacuum?.retainMs ?? DEFAULT_RETAIN_MS,
    retainQuarantineMs: given.retainQuarantine ?? given.retainQuarantineMs,
    dryRun: given.dryRun,
  };
}
