import { resolveDataset } from '../jobs/resolve';
import type { Pin } from '../model/dataset';
import { InputError, present } from '../model/errors';
import type { Job } from '../model/job';
import { withoutSecrets } from '../storage/location';
import type { Origin, VersionRecord } from '../table/version-record';
import { dateInPath } from '../exports/dated-names';
import { identityOf } from '../exports/identify-export';
import { readResult } from '../catalogue/results';
import { readNote } from './run-folder';
import type { RunState, Staging } from './run-state';

/** `path` is the export's own, resolved. */
export function originOf(path: string, pin: Pin): Origin {
  const files = pin.files.map(({ location }) => location);
  return {
    fingerprint: files.length > 0 ? identityOf(pin).exportId : undefined,
    date: dateInPath(withoutSecrets(path), files),
  };
}

/** The pin that was split into the staging's parts. */
export function wholePin({ pins }: Staging): Pin {
  return { ...present(pins[0], 'a pin'), files: pins.flatMap(({ files }) => files) };
}

/** The last state of a run that has a result. Undefined once a vacuum has removed it. */
export async function finalState(table: string, runId: string): Promise<RunState | undefined> {
  const name = (await readResult(table, runId))?.state;
  return name === undefined ? undefined : readNote<RunState>({ table, runId }, name).catch(unlessRefused);
}

export async function originOfRun(job: Job, runId: string): Promise<Origin | undefined> {
  const state = await finalState(job.table, runId);
  if (!state || state.origin) return state?.origin;
  // The first release did not note it, but kept what it follows from.
  if (state.request.restore !== undefined) return {};
  try {
    return originOf(resolveDataset(state.job, state.job.source, state.request.source).path, wholePin(state.source));
  } catch (error) {
    return unlessRefused(error);
  }
}

export async function originOfVersion(job: Job, record: VersionRecord): Promise<Origin> {
  const { origin, runId, exportId, asOf } = record;
  // A trigger names an export by its fingerprint, and a backfill by its dated path.
  const named = { fingerprint: exportId, date: dateInPath(exportId, []) === asOf ? asOf : undefined };
  return origin ?? (await originOfRun(job, runId)) ?? named;
}

function unlessRefused(error: unknown): undefined {
  if (error instanceof InputError) return undefined;
  throw error;
}
