import { messageOf, safeMessageOf } from '../src/model/errors';
import { joinLocation } from '../src/storage/location';
import { storageFor } from '../src/storage/storage-for';

// A message that quotes a cell value must stay out of Temporal and the logs. It goes to the run's folder, beside the
// data that it quotes, where the command that waits for the run finds it whichever worker failed.

function locationOf(table: string, runId: string): string {
  return joinLocation(table, '_runs', runId, 'error.txt');
}

export async function keepFullMessage(table: string, runId: string, error: unknown): Promise<void> {
  if (messageOf(error) === safeMessageOf(error) || !/^[\w-]+$/.test(runId)) return;
  await storageFor(table).write(locationOf(table, runId), messageOf(error));
}

export async function readFullMessage(table: string, runId: string): Promise<string | undefined> {
  return (await storageFor(table).read(locationOf(table, runId)))?.toString();
}
