import { plural } from '../model/text';
import type { DatedExport } from '../model/work';
import { judgeRepeat, type Repeat } from './plan/repeated-export';
import { withEngine } from '../sql/engine';
import { openJobTable } from '../table/job-table';
import { entryOfExport, readRecord } from '../table/version-record';
import type { StepContext } from './context';

const MAX_WARNINGS = 20;

export async function findUncommitted(
  { engine, loaded }: StepContext,
  input: { exportIds: string[] },
): Promise<number[]> {
  const entries = (await openJobTable(engine, loaded.job.table))?.entries ?? [];
  return input.exportIds.flatMap((exportId, place) => (entryOfExport(entries, exportId) ? [] : [place]));
}

export async function compareRepeats(
  { engine, loaded }: StepContext,
  input: { exports: DatedExport[] },
): Promise<Repeat> {
  const table = await openJobTable(engine, loaded.job.table);
  // An engine for each export, so that its scratch files go before the next is read.
  const limits = { memory: engine.memory, threads: 1, scratch: engine.scratchPath(), signal: engine.signal };
  const repeats: Repeat[] = [];
  for (const { exportId, source } of input.exports) {
    const entry = table && entryOfExport(table.entries, exportId);
    if (!entry) continue;
    const record = await readRecord(table.location, entry);
    repeats.push(await withEngine(limits, (own) => judgeRepeat(own, loaded, { table, record }, { source })));
  }
  const differing = repeats.filter(({ contentDiffers }) => contentDiffers);
  const unknown = repeats.filter(({ contentDiffers }) => contentDiffers === undefined);
  const warnings = [...differing, ...unknown].flatMap((repeat) => repeat.warnings);
  const more = warnings.splice(MAX_WARNINGS).length;
  if (more > 0)
    warnings.push(`${plural(more, 'more export has', 'more exports have')} other rows, or could not be compared.`);
  return { contentDiffers: differing.length > 0 || (unknown.length > 0 ? undefined : false), warnings };
}
