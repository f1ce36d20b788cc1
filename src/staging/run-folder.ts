import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { checkRunId, RUNS_FOLDER } from '../catalogue/layout';
import { InputError } from '../model/errors';
import { readJson, writeJson } from '../storage/files';
import { joinLocation, schemeOf } from '../storage/location';
import { mapRequests } from '../storage/requests';
import { storageFor } from '../storage/storage-for';

/** Holds what only the run's own steps need. */
export const STAGING = 'staging';

/** A failure's whole message, which may quote values and so stays out of Temporal. */
export const ERROR_FILE = 'error.txt';

export interface RunFolder {
  table: string;
  runId: string;
}

/** A path in the run's folder, relative to the table. */
export function runPath(runId: string, ...names: string[]): string {
  return [RUNS_FOLDER, checkRunId(runId), ...names].join('/');
}

export function runLocation({ table, runId }: RunFolder, ...names: string[]): string {
  return joinLocation(table, runPath(runId, ...names));
}

/** A timed-out attempt may still be running beside its retry, so every attempt writes under new names. */
export function freshName(stem: string, extension = ''): string {
  return `${stem}-${randomUUID().slice(0, 8)}${extension}`;
}

/** Stores a step's findings and returns their name. */
export async function saveNote(folder: RunFolder, stem: string, content: unknown): Promise<string> {
  const name = freshName(stem, '.json');
  await writeJson(runLocation(folder, name), content);
  return name;
}

export async function readNote<T>(folder: RunFolder, name: string): Promise<T> {
  const note = /^[\w-]+\.json$/.test(name) ? await readJson<T>(runLocation(folder, name)) : undefined;
  if (note) return note;
  throw new InputError(`The files of run ${folder.runId} are gone. "vacuum" removes the files of old runs.`);
}

export function readNotes<T>(folder: RunFolder, names: readonly string[]): Promise<T[]> {
  return mapRequests(names, (name) => readNote<T>(folder, name));
}

export async function removeFolder(location: string): Promise<void> {
  if (!schemeOf(location)) return rm(location, { recursive: true, force: true, maxRetries: 3 });
  const storage = storageFor(location);
  await mapRequests(await storage.list(location), (file) => storage.remove(file.location));
}

/** Removes all of a run's files but those with these paths, which are relative to the table. */
export async function pruneFolder(folder: RunFolder, kept: readonly string[]): Promise<void> {
  const storage = storageFor(folder.table);
  const wanted = new Set(kept.map((path) => joinLocation(folder.table, path)));
  await removeFolder(runLocation(folder, STAGING));
  const files = await storage.list(runLocation(folder));
  await mapRequests(
    files.filter(({ location }) => !wanted.has(location)),
    ({ location }) => storage.remove(location),
  );
}
