import { LIST_BYTES, shortened } from '../src/model/payload';
import type { RunResult } from '../src/model/run';
import {
  type ActiveRun,
  type DatasetStatus,
  idOfWork,
  type LateExport,
  type Listener,
  type VersionSummary,
  type Work,
  type WorkOutcome,
} from '../src/model/work';
import type { Verdict } from './messages';

/** A piece of work that has not ended. */
export interface Entry {
  id: string;
  work: Work;
  state: ActiveRun['state'];
  since: string;
  listeners: Listener[];
  /** What the run reported when it was parked. */
  parked?: RunResult;
  /** Decided, and not passed on yet because another run is at work. */
  verdict?: Verdict;
  /** Its hold ended before anyone decided: it expired, or was superseded. */
  lapsed?: boolean;
}

/** All that the dataset workflow knows. It carries this over when it continues as new, so every list is bounded. */
export interface DatasetState {
  job: string;
  entries: Entry[];
  ended: { id: string; outcome: WorkOutcome; lapsed?: boolean }[];
  /** Undefined until they are read from the table. */
  versions?: VersionSummary[];
  late?: LateExport;
}

export const MAX_ENTRIES = 500;
export const MAX_ENDED = 20;
export const MAX_VERSIONS = 100;
const MAX_LISTENERS = { ofEntry: 100, inAll: 1000 };
const MAX_SHOWN = 50;

/** The state as a payload. Results grow with a job's checks and columns, so it keeps only the start of their lists. */
export function carriedOver(state: DatasetState): DatasetState {
  return { ...state, ended: state.ended.map((ended) => shortened(ended, LIST_BYTES.kept)) };
}

export function entryOf(state: DatasetState, id: string): Entry | undefined {
  return state.entries.find((entry) => entry.id === id);
}

/** The outcome of work that has ended, or that is parked with no verdict yet. */
export function outcomeOf(state: DatasetState, id: string): WorkOutcome | undefined {
  const entry = entryOf(state, id);
  if (entry) return entry.verdict ? undefined : entry.parked;
  return state.ended.findLast((ended) => ended.id === id)?.outcome;
}

/** Whoever comes too late to decide on such a run is told what became of it. */
export function hasLapsed(state: DatasetState, id: string): boolean {
  return [...state.entries, ...state.ended].some((known) => known.id === id && known.lapsed);
}

/** The entry that already stands for this work: the same one, or a trigger for the same files. */
export function repeatedEntry(state: DatasetState, work: Work): Entry | undefined {
  const print = printOf(work);
  return entryOf(state, idOfWork(work)) ?? state.entries.find((entry) => print && printOf(entry.work) === print);
}

function printOf(work: Work): string | undefined {
  if (!('request' in work) || !work.request.triggered || !work.expect) return undefined;
  const { asOf, exportId, approve = false, dryRun = false } = work.request;
  return JSON.stringify([work.expect, asOf, exportId, approve, dryRun]);
}

/** A listener that finds no room submits its work again later. */
export function addListener(state: DatasetState, entry: Entry, listener: Listener): void {
  const known = entry.listeners.some(({ ticket }) => ticket === listener.ticket);
  const all = state.entries.reduce((sum, { listeners }) => sum + listeners.length, 0);
  if (!known && entry.listeners.length < MAX_LISTENERS.ofEntry && all < MAX_LISTENERS.inAll)
    entry.listeners.push(listener);
}

export function heldEntry(state: DatasetState): Entry | undefined {
  return state.entries.find((entry) => entry.state === 'held');
}

/** Whose turn it is: a run that was decided, then one that waited for a hold that is over, then new work. */
export function nextEntry(state: DatasetState, takeNew: boolean): Entry | undefined {
  const first = (wanted: Entry['state']): Entry | undefined => state.entries.find((entry) => entry.state === wanted);
  return (
    state.entries.find((entry) => entry.verdict) ??
    (heldEntry(state) ? undefined : first('waiting')) ??
    (takeNew ? first('queued') : undefined)
  );
}

export function statusOf({ entries, ended, late }: DatasetState): DatasetStatus {
  const begun = entries.filter((entry) => entry.state !== 'queued');
  const queued = entries.filter((entry) => entry.state === 'queued');
  const runs = [...begun, ...queued].slice(0, MAX_SHOWN).map(({ id, state, since, parked }) => ({
    runId: id,
    state,
    since,
    reasons: shortened({ reasons: parked?.reasons }, LIST_BYTES.kept).reasons,
    expiresAt: parked?.expiresAt,
  }));
  // A full store cannot record the failure that it causes. A vacuum or a dry run does not hide it.
  const outcomes = ended.flatMap(({ id, outcome }) =>
    'status' in outcome && !id.startsWith('vacuum-') ? outcome : [],
  );
  const last = outcomes.findLast(({ status }) => status !== 'planned');
  return { runs, late, failure: last?.status === 'failed' ? last : undefined };
}
