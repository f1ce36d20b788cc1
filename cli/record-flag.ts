import type { RecordKey } from '../src/history/record-key';
import { hasName } from '../src/model/columns';

export const repeated = (text: string, earlier: string[] = []): string[] => [...earlier, text];

/** A composite key comes as `a,b`, as `--key a --key b`, or as `column=value` in either way. */
export function keyFrom(given: string[], columns: readonly string[]): RecordKey {
  const values = given.length < columns.length ? given.flatMap((text) => text.split(',')) : given;
  const pairs = values.map((text) => /^([^=]*)=(.*)$/s.exec(text)?.slice(1) ?? []);
  // Too many are left as values, and refused: as pairs, the last record would silently stand for all.
  return values.length <= columns.length && pairs.every(([name = '']) => hasName(columns, name))
    ? (Object.fromEntries(pairs) as Record<string, string>)
    : values;
}
