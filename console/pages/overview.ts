import { messageOf } from '../../src/model/errors';
import { plural, sentences } from '../../src/model/text';
import { isFailure, type RunOutcome } from '../../src/model/work';
import { differencesText } from '../../src/report/differences-text';
import { type Content, html } from '../../src/report/html/html';
import { badge, prose, section, table } from '../../src/report/html/layout';
import { countsText } from '../../src/report/run-text';
import { mapRequests } from '../../src/storage/requests';
import type { Estate, Live } from '../estate';
import { framed, jobPath, link, refreshSoon, type Request, runPath } from '../frame';
import { activityText, isNight, isUnderWay, minuteOf, nightStrip, recentResults, statusBadge } from './outcomes';

interface Line {
  name: string;
  nights: RunOutcome[];
  live: Live;
  fault?: string;
}

/** The most pressing first. */
const CONCERNS = ['held', 'failed', 'rejected', 'late', 'differs'] as const;

interface Concern {
  kind: (typeof CONCERNS)[number];
  href: string;
  why: string;
}

function concernOf({ name, nights, live, fault }: Line): Concern | undefined {
  const last = nights.at(-1);
  // A job's part in a group's run is the group's to answer for.
  const isOwn = (night: RunOutcome): boolean => isFailure(night) || !night.group || night.jobs !== undefined;
  const about = (kind: Concern['kind'], run: RunOutcome, why = sentences(run.reasons)): Concern => ({
    kind,
    href: runPath(name, run.runId),
    why,
  });
  const held = nights.find((night) => night.status === 'awaiting-approval' && isOwn(night));
  if (held) return about('held', held);
  if (fault) return { kind: 'failed', href: jobPath(name), why: fault };
  if (live.failure ?? last?.status === 'failed') return about('failed', (live.failure ?? last) as RunOutcome);
  if (last?.status === 'rejected' && isOwn(last) && !last.decision) return about('rejected', last);
  if (live.late) return { kind: 'late', href: jobPath(name), why: sentences(live.late.reasons) };
  return last?.status === 'differs' && isOwn(last) ? about('differs', last) : undefined;
}

export function summaryOf(outcome: RunOutcome | undefined): string | undefined {
  if (!outcome || isFailure(outcome)) return undefined;
  if (outcome.differences) return differencesText(outcome.differences);
  const { inserted, updated, deleted } = outcome.changes;
  const counts = { inserted, updated, deleted, quarantined: outcome.rows.quarantined };
  return countsText(counts, Object.keys(counts)) || 'no changes';
}

function rowOf({ name, nights, live }: Line): Content[] {
  const last = nights.at(-1);
  const next = live.schedule?.state === 'paused' ? 'paused' : minuteOf(live.schedule?.nextRun);
  const now = live.runs.find(isUnderWay);
  return [
    link(jobPath(name), name),
    last ? statusBadge(last) : 'No run yet',
    minuteOf(last?.asOf),
    nightStrip(nights),
    prose(now ? link(runPath(name, now.runId), activityText(now)) : summaryOf(last)),
    next,
  ];
}

export async function overviewPage(c: Request, estate: Estate): Promise<Response> {
  const lines = await mapRequests(estate.names, async (name): Promise<Line> => {
    const served = await estate.find(name);
    const stored = recentResults(served.loaded.job).then(
      (results) => ({ nights: results.filter(isNight) }),
      (error: unknown) => ({ nights: [], fault: messageOf(error) }),
    );
    return { name, live: await estate.live(served), ...(await stored) };
  });
  const concerns = lines
    .flatMap((line) => [concernOf(line)].flatMap((concern) => (concern ? { ...concern, name: line.name } : [])))
    .sort((a, b) => CONCERNS.indexOf(a.kind) - CONCERNS.indexOf(b.kind));
  if (lines.some(({ live }) => live.runs.some(isUnderWay))) refreshSoon(c);
  const isUnknown = lines.some(({ live }) => live.isUnknown);
  const attention = concerns.map(({ name, kind, href, why }) => [
    link(href, name),
    badge(kind === 'held' || kind === 'late' ? 'warn' : 'bad', kind),
    prose(why),
  ]);
  // A table shows only so many lines.
  const chunks = Array.from({ length: Math.ceil(lines.length / 200) }, (_, at) =>
    lines.slice(200 * at, 200 * (at + 1)),
  );
  return c.html(
    framed(c)(
      {
        subject: plural(lines.length, 'job'),
        verdict:
          concerns.length > 0 ? `${plural(concerns.length, 'needs', 'need')} attention` : 'Nothing needs attention',
        tone: concerns.length > 0 || isUnknown ? 'warn' : 'good',
        reasons: isUnknown
          ? ['Temporal does not answer, so late exports and runs under way are not shown. Check its server.']
          : [],
      },
      section('Needs attention', table(['Job', 'State', 'Why'], attention)),
      section(
        'All jobs',
        html`${chunks.map((some) => table(['Job', 'Last run', 'As of', 'Recent runs', 'What happened', 'Next run'], some.map(rowOf)))}`,
      ),
    ),
  );
}
