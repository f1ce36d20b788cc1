import { type Command, Option } from 'commander';
import { requireOwnTable, type TimelineQuery, timelineView } from '../../src/history/timeline';
import { hasName } from '../../src/model/columns';
import { asChanges } from '../../src/report/readable-timeline';
import { examples } from '../terminal';
import { addKnownAtFlag, addViewFlags, isForPeople, outputView, type ViewFlags, withSubject } from '../view-output';

/** A composite key comes as `a,b`, as `--key a --key b`, or as `column=value` in either way. */
function keyFrom(given: string[], columns: readonly string[]): TimelineQuery['key'] {
  const values = given.length < columns.length ? given.flatMap((text) => text.split(',')) : given;
  const pairs = values.map((text) => /^([^=]*)=(.*)$/s.exec(text)?.slice(1) ?? []);
  return pairs.every(([name = '']) => hasName(columns, name))
    ? (Object.fromEntries(pairs) as Record<string, string>)
    : values;
}

export function register(program: Command): void {
  const command = program
    .command('timeline')
    .description('Show row versions and when each was valid: those of one record, or all')
    .argument('<job>', 'the job file')
    .option(
      '-k, --key <value>',
      'one record; for a composite key, a,b or column=value (repeatable)',
      (text, earlier: string[] = []) => [...earlier, text],
    )
    .option('--open-end <time>', 'stands in for the null end of a current row, such as 9999-12-31')
    .addOption(new Option('--names <style>', 'use the columns of a dbt snapshot').choices(['dbt']));
  addViewFlags(addKnownAtFlag(command))
    .addHelpText(
      'after',
      examples(
        'timeline customers.yaml --key 1002',
        'timeline customers.yaml --names dbt --open-end 9999-12-31 --out all.parquet',
      ),
    )
    .action((job: string, flags: ViewFlags & Omit<TimelineQuery, 'key'> & { key?: string[] }) =>
      withSubject(job, flags, async (engine, subject, sensitive) => {
        const key = flags.key && keyFrom(flags.key, requireOwnTable(subject).latest.key);
        const view = await timelineView(engine, subject, { ...flags, key });
        const table = key && isForPeople(flags) && !flags.names ? asChanges(view.table) : view.table;
        await outputView(engine, { ...view, table }, flags, { sensitive });
      }),
    );
}
