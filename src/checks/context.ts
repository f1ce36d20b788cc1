import type { Baseline, Severity } from '../model/check-result';
import { findColumn, hasName, quoteNames, requireColumn } from '../model/columns';
import type { Column } from '../model/data-type';
import { InputError } from '../model/errors';
import type { Engine, Table } from '../sql/engine';
import { bindExpression } from '../sql/expression';
import { and, id, sql, type Sql } from '../sql/sql';
import type { CheckContext, CheckDefinition, CheckedColumn } from './definition';
import { asOne } from './values/matching';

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
  /** Columns that earlier exports had. A check that only warns, and needs one of them, fails and stops nothing. */
  gone?: Column[];
  /** The lowest severity that fails a row. Default: critical. */
  failLevel?: Severity;
  /** Where each check was written, by its id. */
  places?: ReadonlyMap<string, string>;
}

/** What a definition gets to see. `used` gathers the columns that it asks for. */
export function contextFor(
  engine: Engine,
  data: BindContext,
  warn: (message: string) => void,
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
    warn,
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

export async function repeatedIn(data: BindContext, columns: CheckedColumn[], scope?: Sql): Promise<Sql> {
  if (data.key?.every((name) => findColumn(columns, name))) return sql`false`;
  const value = asOne(columns.map((column) => column.value));
  const checked = and([data.rowChecksWhere, scope].filter((part) => part !== undefined));
  const repeats = sql`SELECT ${value} FROM ${await data.wholeRows()} WHERE ${checked} GROUP BY 1 HAVING count(*) > 1`;
  return sql`coalesce(${value} IN (${repeats}), false)`;
}
