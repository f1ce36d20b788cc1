import { formatCount, harmless } from '../../model/text';

/** A piece of a page whose text is already escaped. */
export class Html {
  constructor(readonly text: string) {}
}

/** What may be written into the `html` tag. `false`, null and undefined leave nothing. */
export type Content = Html | string | number | false | null | undefined | readonly Content[];

function render(content: Content): string {
  if (content instanceof Html) return content.text;
  if (typeof content === 'number') return formatCount(content);
  if (typeof content === 'string') return harmless(content).replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`);
  return content ? content.map(render).join('') : '';
}

/** The one way to build a page. Text is escaped, so users' text stays text. A number is written as a count. */
export function html(strings: TemplateStringsArray, ...contents: Content[]): Html {
  const parts = strings.map((part, at) => part.replace(/\s*\n\s*/g, ' ') + render(contents[at]));
  return new Html(parts.join(''));
}
