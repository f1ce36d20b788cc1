import type { ComparedRowCounts } from '../model/comparison-result';
import { InputError } from '../model/errors';
import type { Engine } from '../sql/engine';
import { plannedForWidth } from '../sql/optimizers';
import { provablyUnique } from '../sql/unique-integers';
import { and, sql, type Sql } from '../sql/sql';
import { keepDifferences } from './keep-differences';
import type { ComparisonPlan, Side } from './plan';
import { pairingKeyHash, pairRepeatedKeys, type Repeats, repeatedHashes } from './repeated-keys';
import { classifyRows, ONLY_IN, ROW } from './verdicts';

/** The result of pairing the rows of two tables by key. */
export interface Differences {
  /**
   * The pairs that are not identical, and the rows without a partner. Each has the columns of both sides, a code for
   * the result of each compared cell, and a code for the whole row in `outcome`. verdicts.ts lists the codes.
   */
  rows: Sql;
  counts: ComparedRowCounts;
  /** The rows of keys that occur more than once on a side. Undefined if every key was found to be unique. */
  repeats?: Repeats;
}

const NO_HASHES = sql`SELECT 0::UBIGINT AS key_hash WHERE false`;

/**
 * Pairs the rows and finds those that differ. One full join handles all the keys that occur once. Keys that are
 * repeated in the base are left out of it, so that it cannot multiply rows, and are paired separately. The join's
 * counts show whether the other side repeats any key, so that side is searched for repeats only when needed.
 */
export async function findDifferences(engine: Engine, plan: ComparisonPlan, identical = 0): Promise<Differences> {
  const sizeOf = async (side: Side): Promise<number> => identical + (await engine.count(plan[side].rows));
  const sizes = { base: await sizeOf('base'), other: await sizeOf('other') };
  const [key, another] = plan.keys;
  const hasIntegerKey = !another && key?.base.type.kind === 'integer' && key.other.type.kind === 'integer';
  const unique = hasIntegerKey && (await provablyUnique(engine, plan.base.rows, key.base.value));
  const inBase = await engine.materialize(unique ? NO_HASHES : repeatedHashes(plan, 'base', plan.base.rows));
  const baseRepeats = (await engine.count(inBase)) > 0;
  const keep = (query: Sql): Promise<Sql> =>
    plannedForWidth(engine, plan.values.length, () =>
      keepDifferences(engine, plan, query, sizes.base + sizes.other - 2 * identical),
    );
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
  const ownHash = sql`CASE WHEN outcome = ${ONLY_IN.other} THEN ${pairingKeyHash(plan, 'other')} ELSE ${pairingKeyHash(plan, 'base')} END`;
  const rows = await keep(sql`FROM ${joined} ANTI JOIN ${hashes} ON ${ownHash} = key_hash UNION ALL ${differences}`);
  const counts = await countRows(engine, rows, sizes, repeats.duplicates);
  if (!counts) throw new InputError('A dataset changed while it was being compared. Compare copies that hold still.');
  return { rows, counts, repeats };
}

/** Joins the two sides on the key, without the rows whose key's hash is in the column `key_hash` of `repeated`. */
function joinSingleKeys(plan: ComparisonPlan, repeated?: Sql): Sql {
  const side = (name: Side): Sql => sql`(SELECT *, true AS ${name === 'base' ? sql`in_base` : sql`in_other`}
    FROM ${plan[name].rows} ${repeated ? sql`ANTI JOIN ${repeated} ON ${pairingKeyHash(plan, name)} = key_hash` : sql``})`;
  const on = plan.keys.map(
    ({ form, base, other }) => sql`(${form.base(base.value)}) IS NOT DISTINCT FROM (${form.other(other.value)})`,
  );
  const alone = sql`CASE WHEN in_other IS NULL THEN ${ONLY_IN.base} WHEN in_base IS NULL THEN ${ONLY_IN.other} END`;
  return classifyRows(plan, sql`${side('base')} FULL JOIN ${side('other')} ON ${and(on)}`, alone);
}

/**
 * Counts the rows by outcome. Returns undefined if the two sides disagree on the number of paired rows, which means
 * that a key was repeated or the data changed.
 */
async function countRows(
  engine: Engine,
  differences: Sql,
  sizes: Record<Side, number>,
  duplicates = { base: 0, other: 0 },
): Promise<ComparedRowCounts | undefined> {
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
