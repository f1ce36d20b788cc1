import { findColumn, foldName } from '../model/columns';
import type { Column } from '../model/data-type';
import { InputError } from '../model/errors';
import { and, id, or, sql, type Sql } from '../sql/sql';
import type { RowPlan } from './bind-check';
import { DQ_ERRORS, DQ_PASSED, dqError, NO_ERRORS } from './dq-errors';

export interface FlaggedCheck {
  plan: RowPlan;
  /** One for each requirement: true where the row breaks it, and never null. */
  flags: Sql[];
  broken: Sql;
}

/** The row checks of a list, as columns beside the data. */
export interface RowFlags {
  checks: FlaggedCheck[];
  /** What the names of our own columns begin with, and no name of the data does. */
  prefix: string;
  /** A relation with the columns of `rows` and the flags. */
  flagged(rows: Sql): Sql;
  failed: Sql;
  /** Whether the row breaks a check that only warns. */
  warned: Sql;
}

/** Rows outside `judged` break nothing. */
export function rowFlags(plans: readonly RowPlan[], columns: readonly Column[], judged?: Sql): RowFlags {
  let prefix = '__dq';
  while (columns.some(({ name }) => foldName(name).startsWith(prefix))) prefix += '_';
  const flagOf = (check: number, part: number): Sql => id(`${prefix}${check}_${part}`);
  const checks = plans.map((plan, at) => {
    const flags = plan.requirements.map((_, part) => flagOf(at, part));
    return { plan, flags, broken: or(flags) };
  });
  const anyBroken = (fatal: boolean): Sql =>
    or(checks.flatMap(({ plan, flags }) => (plan.fatal === fatal ? flags : [])));

  function flagged(rows: Sql): Sql {
    const selected = plans.flatMap(({ requirements, scope }, at) => {
      const applies = [judged && sql`coalesce(${judged}, false)`, scope].filter((part) => part !== undefined);
      return requirements.map(
        ({ holds }, part) => sql`${and([...applies, sql`(${holds}) IS NOT TRUE`])} AS ${flagOf(at, part)}`,
      );
    });
    return sql`(SELECT ${[sql`*`, ...selected]} FROM ${rows})`;
  }

  return { checks, prefix, flagged, failed: anyBroken(true), warned: anyBroken(false) };
}

function errorOf({ plan, flags, broken }: FlaggedCheck): Sql {
  const blamed = plan.requirements.map(
    ({ columns }, at) => sql`CASE WHEN ${flags[at] ?? false} THEN ${columns.map(({ name }) => name).join(', ')} END`,
  );
  const column = sql`nullif(concat_ws(', ', ${[...blamed, null]}), '')`;
  return sql`CASE WHEN ${broken} THEN ${dqError({ ...plan.heading, column, message: sql`${plan.heading.description}` })} END`;
}

/** The flagged rows for which `kept` holds, with `_dq_errors` and `_dq_passed` in place of the flags. */
export function withErrors(
  { checks, failed, warned }: RowFlags,
  flagged: Sql,
  columns: readonly Column[],
  kept: Sql,
): Sql {
  refuseOwnNames(columns, [DQ_ERRORS, DQ_PASSED]);
  const flags = checks.flatMap((check) => check.flags);
  const broken = sql`list_filter([${checks.map(errorOf)}], lambda __entry: __entry IS NOT NULL)`;
  const errors =
    flags.length > 0 ? sql`CASE WHEN ${failed} OR ${warned} THEN ${broken} ELSE ${NO_ERRORS} END` : NO_ERRORS;
  return sql`(SELECT * ${flags.length > 0 ? sql`EXCLUDE (${flags})` : sql``},
    ${errors} AS ${id(DQ_ERRORS)}, NOT ${failed} AS ${id(DQ_PASSED)} FROM ${flagged} WHERE ${kept})`;
}

export function refuseOwnNames(columns: readonly Column[], names: readonly string[]): void {
  const taken = names.find((name) => findColumn(columns, name));
  if (taken)
    throw new InputError(`The data has a column named ${taken}, which checked rows get. Rename it with "rename".`);
}
