import type { z } from 'zod';
import { inlineConfig } from '../config/config-file';
import { validate } from '../config/validate';
import type { Baseline, CheckResult, CheckSpec, Severity } from '../model/check-result';
import { findColumn, hasName, quoteNames, requireColumn } from '../model/columns';
import type { Column } from '../model/data-type';
import { EngineError, InputError } from '../model/errors';
import type { RowLimit } from '../model/job';
import type { Engine, Table } from '../sql/engine';
import { bindExpression, reasonOf } from '../sql/expression';
import { and, id, sql, type Sql } from '../sql/sql';
import { noRows } from '../sql/types';
import type { CheckContext, CheckDefinition, CheckedColumn, ReadFigure, Requirement, Verdict } from './definition';
import { type FigurePlans, measurer } from './figures';
import { checkSchema, type rowKeys } from './registry';
import { asOne, attempt } from './values/matching';

export interface BindContext {
  columns: Column[];
  references: Record<string, Table>;
  asOf: string;
  /** Of earlier versions, newest first. */
  baselines: Baseline[];
  sensitive: string[];
  definitions?: readonly CheckDefinition[];
  /** The whole export, for what one bucket cannot judge alone. */
  wholeRows(): Promise<Sql>;
  /** Row checks look only at these rows, in a bucket and in the whole export. Aggregate checks see all. */
  rowChecksWhere?: Sql;
  /** Set when there are several buckets. */
  bucketKey?: string[];
  /** A job's key, which samples show. No two rows that row checks look at share it. */
  key?: string[];
  /** The columns whose types were found from text. */
  inferred?: string[];
  /** The lowest severity that fails a row. Default: critical. */
  failLevel?: Severity;
  /** Where each check was written, by its id. */
  places?: ReadonlyMap<string, string>;
}

export type Heading = Pick<CheckResult, 'id' | 'check' | 'level' | 'severity' | 'description'>;

interface Common {
  heading: Heading;
  /** Whether its severity is one that fails rows. */
  fatal: boolean;
  warnings: string[];
}

export interface RowPlan extends Common {
  kind: 'row';
  scope?: Sql;
  requirements: Required<Requirement>[];
  /** The columns that it reads. */
  columns: Column[];
  maxFailed?: RowLimit;
}

export interface AggregatePlan extends Common {
  kind: 'aggregate';
  parameters: Record<string, unknown>;
  judge(read: ReadFigure): Verdict;
  wrongColumns: boolean;
}

/** A check that does not fit the data's columns. */
export interface UnfitPlan extends Common {
  kind: 'unfit';
  problem: string;
  /** Whether the fault lies in the settings, so that no check of the columns can account for it. */
  misconfigured: boolean;
}

export type CheckPlan = RowPlan | AggregatePlan | UnfitPlan;

export async function bindCheck(
  engine: Engine,
  spec: CheckSpec,
  definition: CheckDefinition,
  data: BindContext,
  figures: FigurePlans,
): Promise<CheckPlan> {
  const parameters = validate(checkSchema(definition), inlineConfig(spec, `The check "${spec['check-id']}"`));
  const { severity, where, description, 'max-failed': maxFailed } = parameters as z.output<typeof rowKeys>;
  const demand = definition.describe?.(parameters) ?? definition.name;
  const common: Common = {
    heading: {
      id: spec['check-id'],
      check: definition.name,
      level: definition.level,
      severity,
      description: description ?? (where ? `${demand}, where ${where}` : demand),
    },
    fatal: severity === 'critical' || data.failLevel === 'warning',
    warnings: [],
  };
  const { context, used, lacks } = contextFor(engine, data, common);
  const ordered = figures.length;
  try {
    const condition = where === undefined ? undefined : await context.expression(where, { condition: true });
    // A row on which the condition cannot be worked out is checked, rather than let through.
    const scope = condition && attempt(sql`coalesce(${condition.value}, false)`, true);
    const scopeColumns = [...used];
    used.clear();
    if (definition.level === 'row') {
      const isRepeated = (columns: CheckedColumn[]): Promise<Sql> => repeatedIn(data, columns, scope);
      const requirements = await definition.bind(parameters, { ...context, isRepeated });
      await tryOut(
        engine,
        data,
        requirements.map(({ holds }) => sql`(${holds}) IS TRUE`),
      );
      return {
        ...common,
        kind: 'row',
        scope,
        requirements: requirements.map(({ holds, columns = [...used] }) => ({ holds, columns })),
        columns: [...used, ...scopeColumns],
        maxFailed,
      };
    }
    const scoped = (name: string): string => (where ? `${name} where ${where}` : name);
    const rule = await definition.bind(parameters, {
      ...context,
      measure: measurer(figures, scope),
      earlier: (name) => data.baselines.map((figures) => figures[scoped(name)]).filter((value) => value !== undefined),
    });
    const judge = (read: ReadFigure): Verdict => {
      const { remember = {}, ...verdict } = rule.judge(read);
      return {
        ...verdict,
        remember: Object.fromEntries(Object.entries(remember).map(([name, value]) => [scoped(name), value])),
      };
    };
    const own = Object.keys(definition.parameters.shape).map((key) => [
      key.replaceAll('-', '_'),
      parameters[key] ?? null,
    ]);
    await tryOut(
      engine,
      data,
      figures.slice(ordered).flatMap(({ aggregates }) => aggregates),
    );
    return {
      ...common,
      kind: 'aggregate',
      parameters: Object.fromEntries(own),
      judge,
      wrongColumns: rule.wrongColumns ?? false,
    };
  } catch (error) {
    // Reading may fail for a moment, but a fault in a definition's code or SQL stays.
    const faulty =
      error instanceof TypeError || (error instanceof EngineError && /^(Binder|Parser|Catalog)$/.test(error.kind));
    if (!faulty && !(error instanceof InputError)) throw error;
    figures.length = ordered;
    const problem = faulty ? `Its definition, ${definition.name}, has a fault: ${reasonOf(error)}` : error.message;
    return { ...common, kind: 'unfit', problem, misconfigured: faulty || lacks.reference };
  }
}

/** Has DuckDB judge a check's SQL on its own, so that a fault in it is not blamed on the shared scan. */
async function tryOut(engine: Engine, { columns }: BindContext, values: Sql[]): Promise<void> {
  if (values.length > 0) await engine.run(sql`DESCRIBE SELECT ${values} FROM ${noRows(columns)}`);
}

function contextFor(
  engine: Engine,
  data: BindContext,
  { heading, warnings }: Common,
): { context: CheckContext; used: Set<Column>; lacks: { reference: boolean } } {
  const used = new Set<Column>();
  const lacks = { reference: false };
  const columns = data.columns.map(({ name, type }) => ({
    name,
    type,
    value: id(name),
    sensitive: hasName(data.sensitive, name),
    inferred: hasName(data.inferred ?? [], name),
  }));
  const context: CheckContext = {
    sql,
    columns,
    asOf: data.asOf,
    warn: (message) => void warnings.push(`The check "${heading.id}": ${message}`),
    column(name) {
      const column = requireColumn(columns, name, 'It', 'the data');
      used.add(column);
      return column;
    },
    async expression(text, options) {
      const expression = await bindExpression(engine, text, columns, 'Its SQL', { ...options, asOf: data.asOf });
      for (const column of expression.columns) used.add(column);
      return expression;
    },
    reference(name) {
      const table = Object.hasOwn(data.references, name) ? data.references[name] : undefined;
      if (table) return table;
      lacks.reference = true;
      throw new InputError(
        `There is no reference dataset ${quoteNames([name])} (given: ${quoteNames(Object.keys(data.references)) || 'none'}). ` +
          `Add it under "references" in the job, or with --reference ${name}=path.`,
      );
    },
  };
  return { context, used, lacks };
}

async function repeatedIn(data: BindContext, columns: CheckedColumn[], scope?: Sql): Promise<Sql> {
  if (data.key?.every((name) => findColumn(columns, name))) return sql`false`;
  const value = asOne(columns.map((column) => column.value));
  const checked = and([data.rowChecksWhere, scope].filter((part) => part !== undefined));
  const repeats = sql`SELECT ${value} FROM ${await data.wholeRows()} WHERE ${checked} GROUP BY 1 HAVING count(*) > 1`;
  return sql`coalesce(${value} IN (${repeats}), false)`;
}
