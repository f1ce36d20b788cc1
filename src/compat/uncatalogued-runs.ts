import type { Entry } from '../catalogue/entries';
import { gapsIn, isHeld, readAllResults, type StoredResult } from '../catalogue/result-files';

/** The first release stored results and no catalogue. This is the entry that stands for all of them. */
export async function entryOfEarlierRuns(table: string): Promise<Entry> {
  const results = (await readAllResults(table)).sort((a, b) => timeOf(a) - timeOf(b));
  const gaps = new Map(gapsIn(results).map(({ result: { runId, exportId } }) => [exportId, { runId, exportId }]));
  const idsOf = (some: StoredResult[]): string[] => some.map(({ result }) => result.runId);
  return { runIds: idsOf(results), held: idsOf(results.filter(isHeld)), gaps: [...gaps.values()] };
}

/** A superseded run is recorded after the one that took its place, but describes an earlier time. */
function timeOf({ at, result }: StoredResult): number {
  return Math.min(Date.parse(at), result.status === 'superseded' ? Date.parse(result.asOf) : Infinity);
}
