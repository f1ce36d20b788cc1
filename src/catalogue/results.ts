import type { RunFailure, RunResult } from '../model/run';
import { readJson, writeJson } from '../storage/files';
import { joinLocation } from '../storage/location';
import { mapRequests } from '../storage/requests';
import { storageFor } from '../storage/storage-for';
import { checkRunId, RESULTS_FOLDER } from './layout';

/** What is kept of every run, also after its files are gone. */
export interface StoredResult {
  result: RunResult | RunFailure;
  at: string;
  /** The name of the run's last state. */
  state?: string;
  /** A partial export that is staged and was not applied. */
  gap?: boolean;
}

function resultLocation(table: string, runId: string): string {
  return joinLocation(table, RESULTS_FOLDER, `${checkRunId(runId)}.json`);
}

export function writeResult(table: string, stored: StoredResult): Promise<void> {
  return writeJson(resultLocation(table, stored.result.runId), stored);
}

export function readResult(table: string, runId: string): Promise<StoredResult | undefined> {
  return readJson(resultLocation(table, runId));
}

/** Oldest first. */
export async function listRunIds(table: string): Promise<string[]> {
  const names = await storageFor(table).names(joinLocation(table, RESULTS_FOLDER));
  return names.flatMap((name) => /^([\w-]+)\.json$/.exec(name)?.[1] ?? []).sort();
}

export async function listStoredResults(table: string, last = Infinity): Promise<StoredResult[]> {
  const results = await mapRequests((await listRunIds(table)).slice(-last), (runId) => readResult(table, runId));
  return results.filter((stored) => stored !== undefined);
}

/** The newest result that passes the test. */
export async function findResult(
  table: string,
  wanted: (result: RunResult | RunFailure) => boolean,
): Promise<StoredResult | undefined> {
  for (const runId of (await listRunIds(table)).reverse()) {
    const stored = await readResult(table, runId);
    if (stored && wanted(stored.result)) return stored;
  }
  return undefined;
}

/** Oldest first. */
export async function listRunResults(
  table: string,
  options: { last?: number } = {},
): Promise<(RunResult | RunFailure)[]> {
  return (await listStoredResults(table, options.last)).map(({ result }) => result);
}

/** The latest try of each partial export that no run has applied since. */
export function gapsIn(results: readonly StoredResult[]): (RunResult | RunFailure)[] {
  const gaps = new Map(results.filter(({ gap }) => gap).map(({ result }) => [result.exportId, result]));
  for (const { result } of results) {
    if (result.status === 'committed' || result.status === 'duplicate') gaps.delete(result.exportId);
  }
  return [...gaps.values()];
}

export async function findGaps(table: string): Promise<(RunResult | RunFailure)[]> {
  return gapsIn(await listStoredResults(table));
}
