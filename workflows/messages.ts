import { defineQuery, defineSignal, defineUpdate } from '@temporalio/workflow';
import type { RunResult } from '../src/model/run';
import type { Outcome } from '../src/model/steps';
import type { LateExport, Progress, RunOutcome, VersionSummary, Work, WorkOutcome } from '../src/model/work';

/** The dataset workflow keeps its `DatasetStatus` under this key, where it can be read while no worker is up. */
export const STATUS_MEMO = 'reconcileStatus';

/** The type of a failure that trying again cannot mend. */
export const INPUT_FAILURE = 'ReconcileInputError';

export interface DecideInput {
  runId: string;
  approved: boolean;
  by: string;
  reason?: string;
}

/** What a parked run is told: to compute again, or how its hold ended. */
export type Verdict = 'resume' | Outcome;

// To the dataset workflow.
export const submitSignal = defineSignal<[Work]>('reconcile.submit');
export const cancelSignal = defineSignal<[string]>('reconcile.cancel');
export const lateSignal = defineSignal<[LateExport]>('reconcile.late');
export const parkedSignal = defineSignal<[{ state: 'held' | 'waiting'; result: RunResult }]>('reconcile.parked');
export const decideUpdate = defineUpdate<RunOutcome, [DecideInput]>('reconcile.decide');
/** Answers when the work ends or is parked. Null means "hand it in and ask again". */
export const outcomeUpdate = defineUpdate<WorkOutcome | null, [string]>('reconcile.outcome');
/** Answers when all that can go on without a person is done. False means "ask again". */
export const restUpdate = defineUpdate<boolean>('reconcile.rest');
export const versionsQuery = defineQuery<VersionSummary[]>('reconcile.versions');

// To a run.
export const verdictSignal = defineSignal<[Verdict]>('reconcile.verdict');
export const progressQuery = defineQuery<Progress>('reconcile.progress');

// To a workflow that handed in a run.
export const replySignal = defineSignal<[{ ticket: string; outcome: RunOutcome }]>('reconcile.reply');

export function workflowIdOfWork(datasetId: string, id: string): string {
  return `${datasetId}/${id}`;
}
