import type { Command } from 'commander';
import { changesView, type SpanQuery } from '../../src/history/changes';
import { countsText } from '../../src/report/run-text';
import { addSpanFlags, spanText } from '../span-flags';
import { examples } from '../terminal';
import { addViewFlags, outputView, SUBJECT, type ViewFlags, withSubject } from '../view-output';

export function register(program: Command): void {
  const command = program
    .command('changes')
    .description('Show the net inserts, updates and deletes between two versions or times')
    .argument('<job>', SUBJECT);
  addViewFlags(addSpanFlags(command))
    .addHelpText(
      'after',
      examples(
        'changes customers.yaml',
        'changes customers.yaml --from 2025-03-01 --out changes.xlsx',
        'changes s3://lake/customers --key id',
      ),
    )
    .action((job: string, flags: ViewFlags & SpanQuery) =>
      withSubject(job, flags, async (engine, subject, sensitive) => {
        const view = await changesView(engine, subject, flags);
        const heading = `${spanText(view.summary)}: ${countsText(view.summary.changes)}`;
        await outputView(engine, view, flags, { heading, sensitive });
      }),
    );
}
