import type { ChangeCounts, RunResult, Version } from '../../model/run';
import { changesText } from '../run-text';
import { type Content, html } from './html';
import { table, type Tone } from './layout';

const SERIES = [
  ['inserted', 'good'],
  ['updated', 'change'],
  ['deleted', 'bad'],
] as const satisfies [keyof ChangeCounts, Tone][];

interface Bar {
  label: string;
  asOf: string;
  changes: ChangeCounts;
  own: boolean;
}

const heightOf = ({ changes }: Bar): number => SERIES.reduce((sum, [name]) => sum + changes[name], 0);
const nameOf = (bar: Bar | undefined): string | undefined => bar && `${bar.label}, ${bar.asOf.slice(0, 10)}`;

/** A stacked bar for each recent version, and one for this run if it made none. */
export function versionChart(versions: readonly Version[], run: RunResult): Content {
  // The first version inserts every row, and would flatten the others.
  const bars: Bar[] = versions
    .filter(({ version }) => version > 0)
    .map(({ version, asOf, changes }) => ({
      label: `version ${version}`,
      asOf,
      changes,
      own: version === run.version,
    }));
  if (run.version === null && run.files.changes) {
    bars.push({ label: 'this run', asOf: run.asOf, changes: run.recorded ?? run.changes, own: true });
  }
  if (bars.length < 2) return false;
  const top = Math.max(1, ...bars.map(heightOf));
  const columns = bars.map((bar) => {
    const pieces = SERIES.filter(([name]) => bar.changes[name] > 0).map(
      ([name, tone]) => html`<i class="${tone}" style="height:${((100 * bar.changes[name]) / top).toFixed(1)}%"></i>`,
    );
    const title = `${nameOf(bar)}: ${changesText(bar.changes)}`;
    return html`<div class="${bar.own && 'own'}" title="${title}">${pieces}</div>`;
  });
  const legend = SERIES.map(([name, tone]) => html`<span class="${tone}"><i class="dot"></i>${name}</span>`);
  const figures = table(
    ['Version', 'As of', 'Inserted', 'Updated', 'Deleted'],
    bars.map(({ label, asOf, changes }) => [label, asOf, ...SERIES.map(([name]) => changes[name])]),
  );
  return html`<div class="axis soft"><span>${top} changed</span><span class="legend">${legend}</span></div>
    <div class="chart" role="img" aria-label="Changes by version. The figures follow as a table.">${columns}</div>
    <div class="axis soft"><span>${nameOf(bars[0])}</span><span>${nameOf(bars.at(-1))}</span></div>
    <details><summary>The figures</summary>${figures}</details>`;
}
