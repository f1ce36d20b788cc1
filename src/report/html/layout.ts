import { formatCount } from '../../model/text';
import { type Content, type Html, html } from './html';
import { STYLE } from './style';

export type Tone = 'good' | 'bad' | 'warn' | 'change' | 'plain';

export interface Heading {
  /** What the page is about. */
  subject: string;
  verdict: string;
  tone: Tone;
  reasons: readonly string[];
}

/** The most lines of any table or list, so that a page stays small whatever it is about. */
const MAX_LINES = 200;

/** A whole document. Its policy forbids scripts and every request. */
export function documentOf({ subject, verdict }: Heading, body: Content, moreStyle?: Html): string {
  return html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'" />
        <title>${verdict}: ${subject}</title>
        <style>
          ${STYLE}${moreStyle}
        </style>
      </head>
      <body>${body}</body>
    </html>`.text;
}

export function headerOf({ subject, verdict, tone, reasons }: Heading): Html {
  return html`<header class="${tone}">
    <div class="soft">${subject}</div>
    <h1>${verdict}</h1>
    ${reasons.length === 1 ? html`<p>${reasons}</p>` : list(reasons)}
  </header>`;
}

export function page(heading: Heading, ...sections: Content[]): string {
  return documentOf(heading, html`<main>${headerOf(heading)}${sections}</main>`);
}

/** What a run's report stands in: a file of its own, or the console. `actions` say what its reader can do. */
export interface Frame {
  page: typeof page;
  actions: Content;
}

/** Nothing, if it has no parts. */
export function section(title: string, ...parts: Content[]): Content {
  return parts.flat().some(Boolean) && html`<section><h2>${title}</h2>${parts}</section>`;
}

export function subsection(title: string, body: Content, remark?: string): Content {
  return body && html`<h3>${title} <small>${remark}</small></h3>${body}`;
}

export function leftOut(count: number): Content {
  return count > 0 && html`<p class="soft">Not shown: ${count} more.</p>`;
}

export function list(items: readonly string[]): Content {
  const shown = items.slice(0, MAX_LINES).map((item) => html`<li>${item}</li>`);
  return shown.length > 0 && html`<ul>${shown}</ul>${leftOut(items.length - shown.length)}`;
}

/** Columns of counts are set to the right. Nothing, if there are no rows. */
export function table(header: readonly string[], rows: readonly Content[][]): Content {
  const align = header.map((_, at) => rows.some((row) => typeof row[at] === 'number') && html` class="number"`);
  const head = header.map((title, at) => html`<th${align[at]}>${title}</th>`);
  const body = rows.slice(0, MAX_LINES).map((row) => row.map((cell, at) => html`<td${align[at]}>${cell}</td>`));
  return (
    rows.length > 0 &&
    html`<div class="scroll" tabindex="0"><table>
      <thead><tr>${head}</tr></thead><tbody>${body.map((cells) => html`<tr>${cells}</tr>`)}</tbody>
    </table></div>${leftOut(rows.length - body.length)}`
  );
}

/** A cell whose text may wrap. */
export function prose(...content: Content[]): Html {
  return html`<span class="prose">${content}</span>`;
}

export function facts(entries: Record<string, Content>): Html {
  const given = Object.entries(entries).filter(([, value]) => value);
  return html`<dl>${given.map(([label, value]) => html`<dt>${label}</dt><dd>${value}</dd>`)}</dl>`;
}

export function badge(tone: Tone, text: string): Html {
  return html`<span class="badge ${tone}">${text}</span>`;
}

export function meter(tone: Tone, part: number, whole: number): Html {
  return html`<div class="meter ${tone}"><i style="width:${((100 * part) / whole).toFixed(1)}%"></i></div>`;
}

export type Part = [label: string, count: number, tone: Tone];

export function tiles(parts: readonly Part[]): Html {
  const shown = parts.map(
    ([label, count, tone]) =>
      html`<div class="${tone}${count === 0 && ' zero'}"><b>${count}</b><i class="dot"></i><small>${label}</small></div>`,
  );
  return html`<div class="tiles">${shown}</div>`;
}

/** How a whole divides: a bar, and the counts below it. `aside` are further counts, which are no part of the whole. */
export function breakdown(parts: readonly Part[], aside: readonly Part[] = []): Html {
  const pieces = parts
    .filter(([, count]) => count > 0)
    .map(
      ([label, count, tone]) =>
        html`<i class="${tone}" style="flex:${String(count)}" title="${formatCount(count)} ${label}"></i>`,
    );
  return html`${pieces.length > 0 && html`<div class="bar">${pieces}</div>`}${tiles([...parts, ...aside])}`;
}
