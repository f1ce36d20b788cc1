import type { Command } from 'commander';
import { type DeltaVersion, listVersions, versionsView } from '../../src/history/versions';
import type { GroupVersion } from '../../src/model/group';
import type { Version } from '../../src/model/run';
import { adoptedText, erasureText, pastText } from '../../src/report/run-text';
import { textTable } from '../../src/report/text-table';
import { withEngine } from '../../src/sql/engine';
import { engineOptions } from '../engine-flags';
import { wholeNumber } from '../flag-values';
import { addKeyFlag } from '../span-flags';
import { examples, print, printJson } from '../terminal';
import { addViewFlags, isForPeople, outputView, SUBJECT, type ViewFlags } from '../view-output';

const MAX_NOTES_LENGTH = 160;

function notesOn(version: Partial<GroupVersion & DeltaVersion>): string {
  const { operation, uncounted, restoredFrom, decision, outOfOrder, past, schemaChanges = [] } = version;
  const restored = restoredFrom === undefined ? undefined : `restores version ${restoredFrom}`;
  const placed = [outOfOrder && 'out of order', past && pastText(past)];
  const upkeep = [
    restored,
    version.mended && 'mends the quarantine',
    version.adopted && `adopts ${adoptedText(version.adopted)}`,
    version.erasure && erasureText(version.erasure),
  ];
  return [
    operation,
    uncounted,
    ...upkeep,
    ...placed,
    version.jobs?.map((each) => `${each.job} ${each.version}`).join(', '),
    decision && `approved by ${decision.by}`,
    ...schemaChanges,
  ]
    .filter(Boolean)
    .join('; ');
}

function historyText(versions: readonly Partial<Version & DeltaVersion>[]): string {
  return textTable(
    ['Version', 'As of', 'Inserted', 'Updated', 'Deleted', 'Unchanged', 'Quarantined', 'Export', 'Notes'],
    versions.map((entry) => {
      const { version, asOf, changes, rows, exportId } = entry;
      const counts = [changes?.inserted, changes?.updated, changes?.deleted, changes?.unchanged, rows?.quarantined];
      return [String(version), asOf, ...counts, exportId, notesOn(entry)];
    }),
    MAX_NOTES_LENGTH,
  );
}

export function register(program: Command): void {
  const command = program
    .command('history')
    .description('List the versions, oldest first')
    .argument('<job>', SUBJECT)
    .option('--last <n>', 'only the latest versions', wholeNumber(1));
  addViewFlags(addKeyFlag(command))
    .addHelpText('after', examples('history customers.yaml', 'history s3://lake/customers --key id --last 7'))
    .action((job: string, flags: ViewFlags & { key?: string[]; last?: number }) =>
      withEngine(engineOptions(flags), async (engine) => {
        const versions = await listVersions(engine, job, flags);
        if (isForPeople(flags) && !flags.columns) print(historyText(versions as Partial<Version & DeltaVersion>[]));
        else if (flags.json && flags.out === undefined && !flags.columns) printJson({ versions });
        else await outputView(engine, { ...versionsView(versions), summary: { versions } }, flags, {});
      }),
    );
}
