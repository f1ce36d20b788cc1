import { getExternalWorkflowHandle, log, upsertMemo } from '@temporalio/workflow';
import type { Announcement } from '../src/model/activities';
import type { EventName } from '../src/model/operations';
import type { RunResult } from '../src/model/run';
import type { Listener, RunOutcome, VersionSummary, WorkOutcome } from '../src/model/work';
import { localActivities, reconcileActivities } from './activities';
import { type DatasetState, type Entry, MAX_ENDED, MAX_VERSIONS, statusOf } from './dataset-state';
import { failureOf } from './failures';
import { replySignal, STATUS_MEMO } from './messages';

const EVENT_OF: Partial<Record<RunOutcome['status'], EventName>> = {
  committed: 'committed',
  'awaiting-approval': 'held',
  rejected: 'rejected',
  superseded: 'rejected',
  failed: 'failed',
  cancelled: 'failed',
};

/** The bookkeeping of a dataset workflow: it records outcomes and passes them on, without ever holding up a run. */
export interface Desk {
  /** Whether a reply, a notification or a reading of the versions is under way. */
  busy(): boolean;
  publish(): void;
  reply(listener: Listener, outcome: WorkOutcome): void;
  announce(announcement: Announcement): void;
  park(entry: Entry, state: 'held' | 'waiting', result: RunResult): void;
  end(entry: Entry, outcome: WorkOutcome): void;
  readVersions(): void;
}

export function openDesk(state: DatasetState): Desk {
  const { job } = state;
  let chores = 0;

  function inBackground(what: string, chore: Promise<unknown>): void {
    chores++;
    void chore
      .catch((error: unknown) =>
        log.warn(`Could not ${what}`, { job, why: failureOf(error, { job, runId: '' }).reasons }),
      )
      .finally(() => chores--);
  }

  function publish(): void {
    upsertMemo({ [STATUS_MEMO]: statusOf(state) });
  }

  function reply({ workflowId, ticket }: Listener, outcome: WorkOutcome): void {
    const sent = getExternalWorkflowHandle(workflowId).signal(replySignal, { ticket, outcome: outcome as RunOutcome });
    // One that only waited for the hold has left by now.
    inBackground(
      'reply',
      sent.catch(() => undefined),
    );
  }

  function announce(announcement: Announcement): void {
    const send = (recipient: number): void =>
      inBackground('send a notification', reconcileActivities.announce({ ...announcement, recipient }));
    const found = localActivities.findRecipients({ job, event: announcement.event });
    inBackground(
      'find whom to notify',
      found.then((recipients) => recipients.forEach(send)),
    );
  }

  /** Versions that were noted while the table was being read are kept. */
  function readVersions(): void {
    state.versions = [];
    const read = reconcileActivities.listVersions({ job, last: MAX_VERSIONS }).then(
      (listed) => {
        const later = state.versions?.filter(({ version }) => version > (listed.at(-1)?.version ?? -1)) ?? [];
        state.versions = [...listed.map(summaryOf), ...later].slice(-MAX_VERSIONS);
      },
      () => (state.versions = undefined),
    );
    inBackground('read the versions', read);
  }

  function noteVersion(result: RunResult): void {
    const { versions } = state;
    const version = result.version ?? 0;
    // A gap means that another writer committed, or that the table was replaced.
    if (!versions || version !== (versions.at(-1)?.version ?? -1) + 1) return readVersions();
    const summary = summaryOf({ ...result, version, changes: result.recorded ?? result.changes });
    state.versions = [...versions, summary].slice(-MAX_VERSIONS);
  }

  function spread(entry: Entry, outcome: WorkOutcome): void {
    entry.listeners.forEach((listener) => reply(listener, outcome));
    if ('status' in outcome && 'request' in entry.work && !entry.work.request.dryRun && entry.state !== 'waiting') {
      // Nobody waits for a trigger's result, and its other rows were not applied.
      const event = 'contentDiffers' in outcome && outcome.contentDiffers ? 'rejected' : EVENT_OF[outcome.status];
      if (event) announce({ event, outcome });
      if (event === 'committed') noteVersion(outcome as RunResult);
      if (event === 'committed' || event === 'held') {
        state.late = undefined;
        supersedeOthers(entry);
      }
    }
    publish();
  }

  /** A run gets past a held one only if its export is newer and complete. */
  function supersedeOthers(winner: Entry): void {
    for (const entry of state.entries.filter((other) => other !== winner && other.state === 'held')) {
      if (typeof entry.verdict === 'object' && entry.verdict.status === 'rejected') continue;
      entry.lapsed = true;
      entry.verdict = { status: 'superseded', reasons: [`Run ${winner.id} brought a newer export.`] };
    }
  }

  return {
    busy: () => chores > 0,
    publish,
    reply,
    announce,
    readVersions,
    park(entry, parkedAs, result) {
      Object.assign(entry, { state: parkedAs, parked: result, since: new Date().toISOString() });
      spread(entry, result);
    },
    end(entry, outcome) {
      entry.state = 'running';
      state.entries = state.entries.filter((other) => other !== entry);
      state.ended = [...state.ended, { id: entry.id, outcome, lapsed: entry.lapsed }].slice(-MAX_ENDED);
      spread(entry, outcome);
    },
  };
}

function summaryOf({ version, asOf, exportId, runId, rows, changes }: VersionSummary): VersionSummary {
  return { version, asOf, exportId, runId, rows, changes };
}
