import { formatCount, harmless } from '../../model/text';

/** A heading over its parts, or nothing if there are none. */
export const section = (title: string, ...parts: (string | false)[]): string => {
  const body = parts.filter(Boolean).join('\n\n');
  return body && `${title}\n${'='.repeat(title.length)}\n${body}`;
};

export function facts(...lines: [label: string, value: string | number][]): string {
  const width = Math.max(...lines.map(([label]) => label.length));
  const spell = (value: string | number): string => (typeof value === 'number' ? formatCount(value) : harmless(value));
  return lines.map(([label, value]) => `${`${label}:`.padEnd(width + 2)}${spell(value)}`).join('\n');
}
