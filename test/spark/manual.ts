import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../support/cli';

export function blocksOf(page, language) {
  const blocks = readFileSync(join(ROOT, page), 'utf8').matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, 'gms'));
  return [...blocks].map(([, text]) => text);
}

export const statementsOf = (page) => blocksOf(page, 'sql').flatMap((text) => text.split(/;\n/).filter(Boolean));

export const atTable = (text, table) => text.replace('s3://lake/warehouse/customers', table);

/** The manual's code for a stream of changes. */
export const streamOf = (table) => atTable(blocksOf('docs/format.md', 'python')[0], table);

/** The settings that the manual advises in the line with these words. */
export function settingsFor(words) {
  const lines = readFileSync(join(ROOT, 'docs/format.md'), 'utf8').split('\n');
  return lines.find((line) => line.includes(words)).match(/spark\.[\w.]+=\w+/g);
}
