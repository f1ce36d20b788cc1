import { type Content, html } from './html';
import { table, type Tone } from './layout';

export interface Bar<Name extends string> {
  label: string;
  asOf: string;
  counts: Record<Name, number>;
  /** What a pointer shows. */
  text: string;
  /** It is the run that the page is about. */
  own: boolean;
}

export const capitalized = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** A stacked bar for each version, and the same as a table. `words` name the chart, and what its height counts. */
export function barChart<Name extends string>(
  bars: readonly Bar<Name>[],
  series: readonly (readonly [Name, Tone])[],
  words: { subject: string; height: string },
): Content {
  if (bars.length < 2) return false;
  const nameOf = (bar: Bar<Name> | undefined): string | undefined => bar && `${bar.label}, ${bar.asOf.slice(0, 10)}`;
  const top = Math.max(1, ...bars.map(({ counts }) => series.reduce((sum, [name]) => sum + counts[name], 0)));
  const columns = bars.map((bar) => {
    const pieces = series
      .filter(([name]) => bar.counts[name] > 0)
      .map(
        ([name, tone]) => html`<i class="${tone}" style="height:${((100 * bar.counts[name]) / top).toFixed(1)}%"></i>`,
      );
    return html`<div class="${bar.own && 'own'}" title="${nameOf(bar)}: ${bar.text}">${pieces}</div>`;
  });
  const legend = series.map(([name, tone]) => html`<span class="${tone}"><i class="dot"></i>${name}</span>`);
  const figures = table(
    ['Version', 'As of', ...series.map(([name]) => capitalized(name))],
    bars.map(({ label, asOf, counts }) => [label, asOf, ...series.map(([name]) => counts[name])]),
  );
  return html`<div class="axis soft"><span>${top} ${words.height}</span><span class="legend">${legend}</span></div>
    <div class="chart" role="img" aria-label="${words.subject} by version. The figures follow as a table.">${columns}</div>
    <div class="axis soft"><span>${nameOf(bars[0])}</span><span>${nameOf(bars.at(-1))}</span></div>
    <details><summary>The figures</summary>${figures}</details>`;
}
