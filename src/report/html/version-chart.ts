import type { ChangeCounts, RunResult, Version } from '../../model/run';
import { changesText } from '../run-text';
import { type Bar, barChart } from './bar-chart';
import type { Content } from './html';

const SERIES = [
  ['inserted', 'good'],
  ['updated', 'change'],
  ['deleted', 'bad'],
] as const;

function barOf(label: string, asOf: string, counts: ChangeCounts, own: boolean): Bar<(typeof SERIES)[number][0]> {
  return { label, asOf, counts, text: changesText(counts), own };
}

/** A bar for each recent version, and one for this run if it made none. With a `target`, they are against that. */
export function versionChart(versions: readonly Version[], run: RunResult): Content {
  const bars = versions.flatMap(({ version, asOf, changes, againstTarget }) => {
    const own = version === run.version;
    // Against its own table the first version inserts every row, and would flatten the others.
    const counts = run.recorded ? (againstTarget ?? (own && run.changes)) : version > 0 && changes;
    return counts ? barOf(`version ${version}`, asOf, counts, own) : [];
  });
  if (run.version === null && run.files.changes) bars.push(barOf('this run', run.asOf, run.changes, true));
  const height = run.recorded ? 'changed against the target' : 'changed';
  return barChart(bars, SERIES, { subject: 'Changes', height });
}
