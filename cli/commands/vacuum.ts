import type { Command } from 'commander';
import { RETENTION_PROPERTY } from '../../src/delta/retention';
import { loadJob } from '../../src/jobs/load-job';
import type { VacuumResult } from '../../src/model/vacuum';
import { plural } from '../../src/model/text';
import { textTable } from '../../src/report/text-table';
import { durationOption } from '../duration-flag';
import { runJobTask, withJobSession } from '../job-session';
import { addWorkFlags, type WorkFlags } from '../temporal-flags';
import { examples, print, printJson } from '../terminal';

const DAY_MS = 24 * 3600_000;

/** The title for each kind of file that the result counts. */
const KINDS = {
  replaced: 'Replaced data files',
  abandoned: 'Abandoned staging',
  runFiles: 'Files of old runs',
  quarantine: 'Their quarantined rows',
};

function vacuumText({ dryRun, removed, tableRetainMs }: VacuumResult): string {
  const rows = Object.entries(KINDS).map(([kind, title]) => {
    const { files, bytes } = removed[kind as keyof typeof KINDS];
    return [title, files, bytes];
  });
  const table = textTable([dryRun ? 'Would remove' : 'Removed', 'Files', 'Bytes'], rows);
  if (tableRetainMs === undefined) return table;
  return `${table}\nData files are kept for ${plural(Math.ceil(tableRetainMs / DAY_MS), 'day')}, as the table's ${RETENTION_PROPERTY} asks.`;
}

export function register(program: Command): void {
  const command = program
    .command('vacuum')
    .description('Remove files that no version and no run needs')
    .argument('<job>', 'a job file')
    .addOption(
      durationOption(
        '--retain <time>',
        'how long to keep files after they fall out of use (default: from the job, or else 7d)',
      ),
    )
    .addOption(
      durationOption(
        '--retain-quarantine <time>',
        'how long to keep quarantined rows (default: from the job, or else the longer of 90d and --retain)',
      ),
    )
    .option('--dry-run', 'count the files, and remove none');
  addWorkFlags(command)
    .addHelpText('after', examples('vacuum customers.yaml --dry-run', 'vacuum customers.yaml --retain 30d'))
    .action(
      async (file: string, flags: WorkFlags & { retain?: number; retainQuarantine?: number; dryRun?: boolean }) => {
        await withJobSession(await loadJob(file), flags, (session) =>
          runJobTask(session, flags, {
            work: () =>
              session.job.vacuum({
                retainMs: flags.retain,
                retainQuarantineMs: flags.retainQuarantine,
                dryRun: flags.dryRun,
              }),
            show: (result) => (flags.json ? printJson(result) : print(vacuumText(result))),
          }),
        );
      },
    );
}
