import type { DatasetKind } from '../datasets/kind';
import { type DatasetInput, type OpenTable, type Both, typeTogether, withPair } from '../datasets/open';
import { type Sifted, type SiftSizes, withoutSharedLines } from '../datasets/shared-lines';
import { sameName } from '../model/columns';
import type { Engine, Table } from '../sql/engine';
import { id, sql, type Sql } from '../sql/sql';
import { provablyUnique } from '../sql/unique-integers';
import type { CompareTablesOptions } from './compare-tables';
import { bindKey } from './key';

export interface Sides {
  tables: Both<OpenTable>;
  /** The pairs of identical rows that `tables` leave out. */
  identical: number;
}

/** Opens two datasets for a comparison with these options. */
export function openSides(
  engine: Engine,
  inputs: Both<DatasetInput>,
  options: CompareTablesOptions & { kinds?: readonly DatasetKind[]; sizes?: SiftSizes },
): Promise<Sides> {
  const { key = [], rules, totalsBy, kinds, sizes } = options;
  const showValues = (options.sensitive ?? []).length === 0;
  const renamed = Object.entries(rules.map ?? {});
  const theirKey = key.map((name) => renamed.find(([ours]) => sameName(ours, name))?.[1] ?? name);
  return withPair(engine, inputs, kinds, async ([base, other]) => {
    const pair = [
      { ...base, key, showValues },
      { ...other, key: theirKey, showValues },
    ] as const;
    const needsEveryRow = totalsBy !== undefined || Object.keys(rules.map ?? {}).length > 0;
    const sifted = needsEveryRow ? undefined : await withoutSharedLines(engine, pair, key, sizes);
    if (sifted && (await keysStandAlone(engine, sifted, options))) {
      return { tables: sifted.tables, identical: await engine.count(sifted.shared.rows) };
    }
    return { tables: await typeTogether(engine, pair, rules.map), identical: 0 };
  });
}

/** Whether each shared line is the only row of its key on both sides. Keys that share a hash by chance say no. */
async function keysStandAlone(
  engine: Engine,
  { shared, tables }: Sifted,
  { rules }: CompareTablesOptions,
): Promise<boolean> {
  const forms = shared.columns.map((column) => bindKey(column, column, rules).base(id(column.name)));
  const serial = shared.columns.length === 1 && shared.columns[0]?.type.kind === 'integer';
  const keysOf = ({ rows }: Table): Sql => sql`SELECT ${serial ? forms : sql`hash(${forms})`} AS k FROM ${rows}`;
  const all = sql`(${keysOf(shared)} UNION ALL (${keysOf(tables[0])} UNION ${keysOf(tables[1])}))`;
  if (serial && (await provablyUnique(engine, all, sql`k`))) return true;
  return (await engine.count(sql`(SELECT k FROM ${all} GROUP BY k HAVING count(*) > 1)`)) === 0;
}
