import { jsonObject } from '../datasets/output/spelling';
import { findColumn, hasName } from '../model/columns';
import { type Column, isNested, TEXT } from '../model/data-type';
import { MASK } from '../model/text';
import type { Engine } from '../sql/engine';
import { id, or, sql, type Sql, unionAll } from '../sql/sql';
import { typeSql } from '../sql/types';
import type { BindContext } from './bind-check';
import type { FlaggedCheck, RowFlags } from './row-flags';
import { combined } from './values/matching';

const SAMPLES = 5;

export interface Sample {
  /** Orders samples across buckets. */
  rank: string;
  row: Record<string, unknown>;
}

/** A check with offenders, and the lowest values that they have in the leading column. */
export interface Offence {
  check: FlaggedCheck;
  count: number;
  leads: string[];
}

export interface Sampler {
  /** An aggregate for the shared scan, which gives an `Offence`'s leads. */
  leadsOf(check: FlaggedCheck): Sql;
  /** The first offenders of each check, from one more pass that looks only at the rows with those leads. */
  fetch(engine: Engine, rows: Sql, offences: Offence[]): Promise<Sample[][]>;
}

/** A sample shows the key, or else the first column, and the columns that its check reads. */
export function sampler(flags: RowFlags, { columns, key = [], sensitive }: BindContext): Sampler {
  const hidden = (name: string): boolean => hasName(sensitive, name);
  const keyColumns = key.flatMap((name) => findColumn(columns, name) ?? []);
  const lead = [...keyColumns, ...columns].find(({ name, type }) => !hidden(name) && !isNested(type));
  const leading = lead ? id(lead.name) : sql`''`;
  const shown = (name: string): Sql =>
    hidden(name) ? sql`(CASE WHEN ${id(name)} IS NOT NULL THEN ${MASK} END)` : id(name);
  const columnsOf = (checks: FlaggedCheck[]): Column[] => {
    const wanted = [...(lead ? [lead] : []), ...keyColumns, ...checks.flatMap(({ plan }) => plan.columns)];
    return wanted.filter(({ name }, at) => wanted.findIndex((other) => other.name === name) === at);
  };

  function firstOffenders(check: FlaggedCheck, at: number, offenders: Sql): Sql {
    const own = columnsOf([check]);
    const order = [sql`${lead ? leading : sql`CAST('' AS VARCHAR)`}`, ...own.map(({ name }) => shown(name))];
    const object = jsonObject(
      own.map((column) => (hidden(column.name) ? { ...column, type: TEXT } : column)),
      shown,
    );
    return sql`SELECT ${at} AS "at", hex(${combined(order)}) AS "rank", CAST(${object} AS VARCHAR) AS "row"
      FROM (SELECT * FROM ${offenders} WHERE ${check.broken} ORDER BY ${order} LIMIT ${SAMPLES})`;
  }

  return {
    leadsOf: ({ broken }) => sql`CAST(min(${leading}, ${SAMPLES}) FILTER (${broken}) AS VARCHAR[])`,
    async fetch(engine, rows, offences) {
      if (offences.length === 0) return [];
      const checks = offences.map(({ check }) => check);
      const leads = [...new Set(offences.flatMap((offence) => offence.leads))];
      const literals = leads.map((text) => sql`CAST(${text} AS ${typeSql(lead?.type ?? TEXT)})`);
      const nullsNeeded = offences.some(({ leads, count }) => leads.length < Math.min(count, SAMPLES));
      const candidates = or([
        ...(literals.length > 0 ? [sql`${leading} IN (${literals})`] : []),
        ...(nullsNeeded ? [sql`${leading} IS NULL`] : []),
      ]);
      const kept = [...columnsOf(checks).map(({ name }) => id(name)), ...checks.flatMap((check) => check.flags)];
      const offenders = await engine.materialize(
        sql`SELECT ${kept} FROM ${flags.flagged(sql`(SELECT * FROM ${rows} WHERE ${candidates})`)}
          WHERE ${or(checks.map(({ broken }) => broken))}`,
      );
      const found = await engine.all<{ at: number; rank: string; row: string }>(
        unionAll(checks.map((check, at) => firstOffenders(check, at, offenders))),
      );
      await engine.run(sql`DROP TABLE ${offenders}`);
      return checks.map((_, index) =>
        found
          .filter(({ at }) => at === index)
          .map(({ rank, row }) => ({ rank, row: JSON.parse(row) as Sample['row'] })),
      );
    },
  };
}

export function firstSamples(samples: readonly Sample[]): Record<string, unknown>[] {
  const sorted = samples.toSorted((a, b) => Number(a.rank > b.rank) - Number(a.rank < b.rank));
  return sorted.slice(0, SAMPLES).map(({ row }) => row);
}
