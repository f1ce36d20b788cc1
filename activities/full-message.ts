import { messageOf, safeMessageOf } from '../src/model/errors';
import { ERROR_FILE, runLocation } from '../src/runs/run-folder';
import { storageFor } from '../src/storage/storage-for';

// A message that quotes a cell value must stay out of Temporal and the logs. It goes to the run's folder, beside the
// data that it quotes, where the command that waits for the run finds it whichever worker failed.

export async function keepFullMessage(table: string, runId: string, error: unknown): Promise<void> {
  if (messageOf(error) === safeMessageOf(error)) return;
  await storageFor(table).write(runLocation({ table, runId }, ERROR_FILE), messageOf(error));
}

export async function readFullMessage(table: string, runId: string): Promise<string | undefined> {
  return (await storageFor(table).read(runLocation({ table, runId }, ERROR_FILE)))?.toString();
}
