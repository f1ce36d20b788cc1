import type { ComparisonVersion } from '../../model/comparison-job';
import type { SampleRow } from '../../model/comparison-result';
import type { RunResult } from '../../model/run';
import { plural } from '../../model/text';
import type { ComparisonEvidence } from '../comparison-evidence';
import { differencesSentence, differencesText, otherReasons } from '../differences-text';
import { runVerdict } from '../run-text';
import { barChart, capitalized } from './bar-chart';
import { checkSamples, checkTable } from './checks-page';
import { comparisonSections } from './comparison-page';
import { type Content, html } from './html';
import { breakdown, facts, type Frame, leftOut, list, section, subsection, table } from './layout';
import { cell } from './rows';
import { subjectOf, toneOf } from './run-page';

const TREND_RUNS = 7;

type Night = Pick<ComparisonVersion, 'asOf' | 'differences' | 'byColumn'> & { label: string; own: boolean };

function nightsOf(run: RunResult, recent: readonly ComparisonVersion[]): Night[] {
  const { asOf, differences, byColumn = [] } = run;
  const nights = recent.map((each) => ({ ...each, label: `version ${each.version}`, own: each.runId === run.runId }));
  const isRecorded = nights.some(({ own }) => own);
  return differences && !isRecorded
    ? [...nights, { asOf, differences, byColumn, label: 'this run', own: true }]
    : nights;
}

function trend(nights: readonly Night[]): Content[] {
  const bars = nights.map((night) => ({
    ...night,
    counts: night.differences,
    text: differencesText(night.differences),
  }));
  const series = [
    ['persisting', 'warn'],
    ['new', 'bad'],
  ] as const;
  const latest = nights.slice(-TREND_RUNS);
  const columns = new Set(latest.toReversed().flatMap(({ byColumn }) => byColumn.map(({ column }) => column)));
  const keysIn = (name: string): number[] =>
    latest.map(({ byColumn }) => byColumn.find(({ column }) => column === name)?.keys ?? 0);
  const lines = [
    ['Only in source', ...latest.map(({ differences }) => differences.onlyInSource)],
    ['Only in target', ...latest.map(({ differences }) => differences.onlyInTarget)],
    ...[...columns].map((name) => [name, ...keysIn(name)]),
  ].filter(([, ...counts]) => counts.some(Boolean));
  return [
    barChart(bars, series, { subject: 'Differences', height: 'differing' }),
    subsection('Keys that differ, by column', table(['', ...latest.map(({ asOf }) => asOf.slice(0, 10))], lines)),
  ];
}

/** Our own columns lose their underscore, and are blank where they do not apply. */
function rowsTable(rows: readonly SampleRow[]): Content {
  const names = Object.keys(rows[0] ?? {});
  const isValue = (name: string, row: SampleRow): boolean =>
    !name.startsWith('_') || (['_source', '_target'].includes(name) && row._difference === 'unequal');
  return table(
    names.map((name) => (name.startsWith('_') ? capitalized(name.slice(1)) : name)),
    rows.map((row) => names.map((name) => (row[name] !== null || isValue(name, row)) && cell(row[name]))),
  );
}

function foundSections(found: NonNullable<ComparisonEvidence['found']>): Content[] {
  const { differences: counts, samples, idle, comparison } = found;
  const listed = (status: keyof typeof samples): Content =>
    subsection(capitalized(status), rowsTable(samples[status]), `${plural(counts[status], 'key')}, the oldest first`);
  return [
    section('Differences', listed('new'), listed('persisting'), listed('resolved')),
    section(
      'Accepted differences that are no longer needed',
      rowsTable(idle.entries),
      leftOut(idle.count - idle.entries.length),
    ),
    html`<p class="soft">Below, the base is the target and the compared side is the source. Accepted differences are among them.</p>`,
    comparisonSections(comparison),
  ];
}

/** The report of a comparison job's run. */
export function differencesPage(
  run: RunResult,
  { recent, checks, found }: ComparisonEvidence,
  { page, actions }: Frame,
): string {
  const { differences: counts, byColumn, decision } = run;
  const summary = counts && differencesSentence(counts, byColumn);
  return page(
    {
      subject: subjectOf(run),
      verdict: capitalized(runVerdict(run)),
      tone: toneOf(run),
      reasons: [
        ...otherReasons(run),
        ...(summary ? [summary] : []),
        ...(decision?.approved ? [`Approved by ${decision.by}.`] : []),
      ],
    },
    actions,
    section('Warnings', list(run.warnings)),
    section(
      'Keys',
      counts &&
        breakdown(
          [
            ['new', counts.new, 'bad'],
            ['persisting', counts.persisting, 'warn'],
            ['accepted', counts.accepted, 'plain'],
          ],
          [['resolved', counts.resolved, 'good']],
        ),
    ),
    section('Trend', trend(nightsOf(run, recent))),
    found && foundSections(found),
    section('Checks', checkTable(checks), checkSamples(checks)),
    section('This run', facts({ Run: run.runId, Differences: found && run.files.changes })),
  );
}
