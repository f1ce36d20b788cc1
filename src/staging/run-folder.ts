import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { checkRunId, RUNS_FOLDER } from '../catalogue/layout';
import { upgradeRunFile } from '../compat/run-files';
import { InputError } from '../model/errors';
import { readJson, writeJson } from '../storage/files';
import { joinLocation, schemeOf } from '../storage/location';
import { mapRequests } from '../storage/requests';
import { storageFor } from '../storage/storage-for';
import type { PlannedRun } from './run-state';

/** Holds what only the run's own steps need. */
export const STAGING = 'staging';

/** A failure's whole message, which may quote values and so stays out of Temporal. */
export const ERROR_FILE = 'error.txt';

/** The rows that stopped an adoption. */
export const PROBLEMS_FILE = 'problems.csv';

/** Of states and manifests. */
const FORMAT = 2;

export interface RunFolder {
  table: string;
  runId: string;
}

export function folderOf({ job, request }: PlannedRun): RunFolder {
  return { table: job.table, runId: request.runId };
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

/** Stores a state or a manifest, and returns its name. */
export async function writeRunFile(folder: RunFolder, name: string, content: object): Promise<string> {
  await writeJson(runLocation(folder, name), { ...content, format: FORMAT });
  return name;
}

/** The name may come from a payload, so it must not reach outside. */
export async function findRunFile<T>(folder: RunFolder, name: string): Promise<T | undefined> {
  const file = /^(\w+\/)?[\w-]+\.json$/.test(name) ? await readJson<object>(runLocation(folder, name)) : undefined;
  return (file && ('format' in file ? file : upgradeRunFile(file))) as T | undefined;
}

export async function readRunFile<T>(folder: RunFolder, name: string): Promise<T> {
  const file = await findRunFile<T>(folder, name);
  if (file) return file;
  throw new InputError(`The files of run ${folder.runId} are gone. "vacuum" removes the files of old runs.`);
}

export function readManifests<T>(folder: RunFolder, names: readonly string[]): Promise<T[]> {
  return mapRequests(names, (name) => readRunFile<T>(folder, name));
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
