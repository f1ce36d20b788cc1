import { InputError } from '../model/errors';

/** The underscore keeps other engines' VACUUM away. */
export const RUNS_FOLDER = '_runs';
export const RESULTS_FOLDER = `${RUNS_FOLDER}/results`;
export const LEDGER_FOLDER = `${RUNS_FOLDER}/ledger`;
export const CATALOGUE_FOLDER = '_catalogue';

/** Whether this can name a run's folder: it must not reach outside, or be one of the folders beside the runs'. */
export function isRunId(name: string): boolean {
  return /^[\w-]{1,100}$/.test(name) && !['results', 'ledger'].includes(name.toLowerCase());
}

export function checkRunId(runId: string): string {
  if (isRunId(runId)) return runId;
  throw new InputError(`${JSON.stringify(runId)} is not a run id. Use letters, digits and hyphens.`);
}
