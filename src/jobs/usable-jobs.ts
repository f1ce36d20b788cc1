import { resolve } from 'node:path';
import { loadJobOrGroup, withMembers } from './load-group';
import { findJobFiles, type LoadedJob } from './load-job';
import { InputError, messageOf } from '../model/errors';

export interface UsableJobs {
  jobs: LoadedJob[];
  /** Why each of the others was left out. */
  faults: string[];
}

/** The jobs that can be used, so that a mistake in one file stops no other. Throws when there is none. */
export async function loadUsableJobs(paths: readonly string[]): Promise<UsableJobs> {
  const loaded: LoadedJob[] = [];
  const faults: string[] = [];
  for (const file of await findJobFiles(paths)) {
    if (loaded.some((other) => other.file === resolve(file))) continue;
    await loadJobOrGroup(file).then(
      (job) => loaded.push(...withMembers(job).filter((each) => !loaded.some((other) => other.file === each.file))),
      (error: unknown) => faults.push(messageOf(error)),
    );
  }
  return unlessNone({ jobs: loaded, faults });
}

/** For a worker, which finds a job by its name. */
export function withoutNamesakes({ jobs, faults }: UsableJobs): UsableJobs {
  const twinOf = (one: LoadedJob): LoadedJob | undefined =>
    jobs.find((other) => other !== one && other.job.name === one.job.name);
  const clashes = jobs
    .filter(twinOf)
    .map((one) => `${one.file} and ${twinOf(one)?.file} are both named "${one.job.name}". Give each its own name.`);
  return unlessNone({ jobs: jobs.filter((one) => !twinOf(one)), faults: [...faults, ...clashes] });
}

function unlessNone(usable: UsableJobs): UsableJobs {
  if (usable.jobs.length === 0) throw new InputError(usable.faults.join('\n'));
  return usable;
}
