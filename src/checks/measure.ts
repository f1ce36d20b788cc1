import { present } from '../model/errors';
import type { Engine } from '../sql/engine';
import { and, id, sql, type Sql } from '../sql/sql';
import { type FigurePlans, type Part, selectParts } from './figures';
import type { RowFlags } from './row-flags';
import type { Sample, Sampler } from './samples';

export interface MeasureOptions {
  /** Columns in which the caller knows no two rows to be alike, which spares a grouping. */
  uniqueBy?: string[];
}

/** What the checks found in one bucket, as JSON. It holds cell values, so it never goes into a payload. */
export interface Measures {
  totalRows: number;
  /** Those that row checks looked at. */
  judgedRows: number;
  /** Those that `failing` gives. */
  failedRows: number;
  warnedRows: number;
  rowChecks: { checked: number; failed: number; samples: Sample[] }[];
  figures: (Part | null)[];
}

export interface Scan {
  flags: RowFlags;
  figures: FigurePlans;
  samples: Sampler;
  bucketKey?: string[];
}

/** Counts for every check in one scan. Only if rows offend does a second pass fetch their samples. */
export async function measure(engine: Engine, scan: Scan, rows: Sql, options: MeasureOptions): Promise<Measures> {
  const { flags, figures, samples, bucketKey } = scan;
  const { judged } = flags;
  const selected: Sql[] = [];
  const nameOf = (at: number): string => `${flags.prefix}value${at}`;
  const select = (value: Sql): string => nameOf(selected.push(sql`${value} AS ${id(nameOf(selected.length))}`) - 1);
  const count = (...conditions: (Sql | undefined)[]): string => {
    const given = conditions.filter((condition) => condition !== undefined);
    return select(given.length > 0 ? sql`count(*) FILTER (${and(given)})` : sql`count(*)`);
  };

  const [totalRows, judgedRows] = [count(), count(judged)];
  const [failedRows, warnedRows] = [count(flags.failed), count(flags.warned, sql`NOT ${flags.failed}`)];
  const rowChecks = flags.checks.map((check) => ({
    check,
    checked: check.plan.scope ? count(judged, check.plan.scope) : judgedRows,
    failed: count(check.broken),
    leads: select(samples.leadsOf(check)),
  }));
  const parts = selectParts(figures, rows, { bucketKey, ...options }).map(select);
  const found = await engine.one<Record<string, unknown>>(sql`SELECT ${selected} FROM ${flags.flagged(rows)}`);

  const number = (name: string): number => Number(present(found[name], 'a count'));
  const offences = rowChecks
    .map(({ check, failed, leads }) => ({ check, count: number(failed), leads: (found[leads] ?? []) as string[] }))
    .filter((offence) => offence.count > 0);
  const fetched = await samples.fetch(engine, rows, offences);
  return {
    totalRows: number(totalRows),
    judgedRows: number(judgedRows),
    failedRows: number(failedRows),
    warnedRows: number(warnedRows),
    rowChecks: rowChecks.map(({ check, checked, failed }) => ({
      checked: number(checked),
      failed: number(failed),
      samples: fetched[offences.findIndex((offence) => offence.check === check)] ?? [],
    })),
    figures: parts.map((name) => found[name] as Part | null),
  };
}
