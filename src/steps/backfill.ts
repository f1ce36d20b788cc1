import { pinDataset } from '../datasets/pin';
import { identityOf } from '../exports/identify-export';
import { liesBesideSource } from '../exports/member-exports';
import { resolveDataset } from '../jobs/resolve';
import { plural } from '../model/text';
import type { DatedExport } from '../model/work';
import { judgeRepeat, type Repeat } from './plan/repeated-export';
import { withEngine } from '../sql/engine';
import { newestAt } from '../table/export-order';
import { openGroupTable } from '../table/group-table';
import { openJobTable, requireJobTable } from '../table/job-table';
import { tableOfJobFile } from '../table/locate';
import { entryOfExport, readRecord } from '../table/version-record';
import type { StepContext } from './context';

const MAX_WARNINGS = 20;

export async function findUncommitted(
  { engine, loaded }: StepContext,
  input: { exportIds: string[] },
): Promise<number[]> {
  const entries = (await (loaded.members ? openGroupTable : openJobTable)(engine, loaded.job.table))?.entries ?? [];
  return input.exportIds.flatMap((exportId, place) => (entryOfExport(entries, exportId) ? [] : [place]));
}

export async function findNewerReferences({ engine, loaded }: StepContext, input: { asOf: string }): Promise<string[]> {
  const latest = (loaded.members ?? [{ loaded, parents: {} }]).flatMap((member) =>
    Object.entries(member.loaded.job.references)
      .filter(([name, spec]) => !spec['as-of'] && spec.version === undefined && !Object.hasOwn(member.parents, name))
      .filter(([, spec]) => !loaded.members || !liesBesideSource(member.loaded.job, spec))
      .map(([name, given]) => ({ name, given, ...member.loaded })),
  );
  const warnings = await engine.map(latest, async ({ name, given, job, extensions }) => {
    const spec = resolveDataset(job, given);
    // A reference that cannot be read has failed the run, which says why.
    const pin = await pinDataset(spec, extensions.datasets).catch(() => undefined);
    if (!pin) return [];
    const table = pin.format === 'job' && (await requireJobTable(engine, await tableOfJobFile(spec.path)));
    const time = table ? newestAt(table.latest).asOf : (identityOf(pin).asOf ?? new Date().toISOString());
    if (Date.parse(time) <= Date.parse(input.asOf)) return [];
    return (
      `The reference "${name}" is as of ${time}, and older exports, from ${input.asOf} on, were checked against it.` +
      (table ? ' To check each against the rows of its own time, give the reference "as-of: run".' : '')
    );
  });
  return warnings.flat();
}

export async function compareRepeats(
  { engine, loaded }: StepContext,
  input: { exports: DatedExport[] },
): Promise<Repeat> {
  if (loaded.members) return { warnings: [] };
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
