import type { RowCounts } from '../model/comparison-result';
import { InputError } from '../model/errors';
import type { Engine } from '../sql/engine';
import { provablyUnique } from '../sql/unique-integers';
import { spool } from '../sql/spool';
import { and, sql, type Sql } from '../sql/sql';
import type { Plan, Side } from './plan';
import { keyHash, pairRepeatedKeys, type Repeats, repeatedHashes } from './repeated-keys';
import { judgeRows, ONLY_IN, ROW } from './verdicts';

/** Everything that is known of the rows once they are paired. */
export interface Differences {
  /** The pairs that are not identical and the rows without a partner: both sides' fields, the verdicts, `outcome`. */
  rows: Sql;
  counts: RowCounts;
  repeats?: Repeats;
}

const MOST_ROWS_IN_MEMORY = 1_000_000;
const NO_HASHES = sql`SELECT 0::UBIGINT AS key_hash WHERE false`;

/**
 * One join finds the differences of all keys that occur once. It leaves out the keys that the base repeats, so it
 * cannot multiply rows, and its counts then show whether the other side repeats any: that side is not searched for
 * repeats unless it has some.
 */
export async function findDifferences(engine: Engine, plan: Plan, identical = 0): Promise<Differences> {
  const sizeOf = async (side: Side): Promise<number> => identical + (await engine.count(plan[side].rows));
  const sizes = { base: await sizeOf('base'), other: await sizeOf('other') };
  const [key, another] = plan.keys;
  const serial = !another && key?.base.type.kind === 'integer' && key.other.type.kind === 'integer';
  const unique = serial && (await provablyUnique(engine, plan.base.rows, key.base.value));
  const inBase = await engine.materialize(unique ? NO_HASHES : repeatedHashes(plan, 'base', plan.base.rows));
  const baseRepeats = (await engine.count(inBase)) > 0;
  const keep = (query: Sql): Promise<Sql> =>
    keepDifferences(engine, plan, query, sizes.base + sizes.other - 2 * identical);
  const joined = await keep(joinSingleKeys(plan, baseRepeats ? inBase : undefined));

  if (!baseRepeats) {
    const counts = await countRows(engine, joined, sizes);
    const onlyInOther = sql`(FROM ${joined} WHERE outcome = ${ONLY_IN.other})`;
    if (counts && (await engine.count(sql`(${repeatedHashes(plan, 'other', onlyInOther)})`)) === 0) {
      return { rows: joined, counts };
    }
  }

  const hashes = await engine.materialize(
    sql`FROM ${inBase} UNION (${repeatedHashes(plan, 'other', plan.other.rows)})`,
  );
  const { differences, repeats } = await pairRepeatedKeys(engine, plan, hashes);
  const ownHash = sql`CASE WHEN outcome = ${ONLY_IN.other} THEN ${keyHash(plan, 'other')} ELSE ${keyHash(plan, 'base')} END`;
  const rows = await keep(sql`FROM ${joined} ANTI JOIN ${hashes} ON ${ownHash} = key_hash UNION ALL ${differences}`);
  const counts = await countRows(engine, rows, sizes, repeats.duplicates);
  if (!counts) throw new InputError('A dataset changed while it was being compared. Compare copies that hold still.');
  return { rows, counts, repeats };
}

/** Few differences are quickest to query in a table, and many would fill the memory there. */
async function keepDifferences(engine: Engine, plan: Plan, query: Sql, atMost: number): Promise<Sql> {
  if (atMost <= MOST_ROWS_IN_MEMORY) return engine.materialize(query);
  const rows = await spool(engine, query, [...plan.base.fields, ...plan.other.fields]);
  return (await engine.count(rows)) <= MOST_ROWS_IN_MEMORY / 10 ? engine.materialize(sql`FROM ${rows}`) : rows;
}

function joinSingleKeys(plan: Plan, repeated?: Sql): Sql {
  const side = (name: Side): Sql => sql`(SELECT *, true AS ${name === 'base' ? sql`in_base` : sql`in_other`}
    FROM ${plan[name].rows} ${repeated ? sql`ANTI JOIN ${repeated} ON ${keyHash(plan, name)} = key_hash` : sql``})`;
  const on = plan.keys.map(
    ({ form, base, other }) => sql`(${form.base(base.value)}) IS NOT DISTINCT FROM (${form.other(other.value)})`,
  );
  const alone = sql`CASE WHEN in_other IS NULL THEN ${ONLY_IN.base} WHEN in_base IS NULL THEN ${ONLY_IN.other} END`;
  return judgeRows(plan, sql`${side('base')} FULL JOIN ${side('other')} ON ${and(on)}`, alone);
}

/** Undefined if the two sides do not have the same number of rows left for pairs. */
async function countRows(
  engine: Engine,
  differences: Sql,
  sizes: Record<Side, number>,
  duplicates = { base: 0, other: 0 },
): Promise<RowCounts | undefined> {
  const found = await engine.all<{ outcome: number; n: string }>(
    sql`SELECT outcome, count(*) AS n FROM ${differences} GROUP BY outcome`,
  );
  const count = (name: keyof typeof ROW): number => Number(found.find(({ outcome }) => outcome === ROW[name])?.n ?? 0);
  const common = sizes.base - count('onlyInBase') - count('unpairedInBase');
  if (common !== sizes.other - count('onlyInCompare') - count('unpairedInCompare')) return undefined;
  return {
    base: sizes.base,
    compare: sizes.other,
    common,
    equal: common - count('unequal'),
    unequal: count('unequal'),
    onlyInBase: count('onlyInBase'),
    onlyInCompare: count('onlyInCompare'),
    duplicatesInBase: duplicates.base,
    duplicatesInCompare: duplicates.other,
    unpairedInBase: count('unpairedInBase'),
    unpairedInCompare: count('unpairedInCompare'),
  };
}
