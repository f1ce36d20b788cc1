// Stores a dataset's rows in the types that were planned for its columns. A side is one of the one or two datasets that
// are typed together, and a misfit is a value that does not fit its column's type.
import { type Column, withValueFormats } from '../../model/data-type';
import { UNREAD } from '../../model/dataset';
import { EngineError, InputError } from '../../model/errors';
import type { Engine } from '../../sql/engine';
import { engineErrorReason } from '../../sql/expression';
import { plannedForWidth } from '../../sql/optimizers';
import { id, sql } from '../../sql/sql';
import { BUFFER_BYTES } from '../files/csv-scan';
import { bindShaping } from '../shaping/shape';
import { plannedColumns, plainCastsQuery, typedQuery } from './query';
import type { Side } from './request';
import { textFormatsOf, withoutValueFormats } from './result';
import { withTolerantRetry } from './tolerant-retry';

/**
 * The number of columns from which `plainCastsQuery`, the short query, is tried first. With fewer, a late failure would
 * cost more than the shorter plan saves.
 */
const WIDE = 300;
/** With more buffers for each thread, the wait for the last one hardly counts. */
const FEW_BUFFERS_PER_THREAD = 3;

/**
 * Stores the rows in their planned types, unless they are already stored that way. Returns the names of the columns that
 * have misfits.
 */
export async function keepRows<Kept>(engine: Engine, side: Side<Kept>): Promise<string[]> {
  const { source, spec, plans } = side;
  const columns = plannedColumns(plans);
  if (columns.length === 0) throw new InputError(`${source.name} has no columns. Check that the export is complete.`);
  const withFormats = withValueFormats(columns, textFormatsOf(plans));
  const shaping = await bindShaping(engine, side, withFormats);
  side.shaping = shaping;
  if (!(spec.where ?? spec.derive ?? spec.drop) && (await tryShortQuery(engine, side, columns))) return [];
  const pass = await withTolerantRetry(side, async () => {
    const query = shaping.apply(typedQuery(side));
    if (side.pass?.query === query.text) return side.pass;
    // The new rows may replace the earlier ones, even if this pass then fails.
    side.pass = undefined;
    const { kept, rows } = await side.keep(query, withoutValueFormats(shaping.columns));
    const fallible = plans.some(({ conversions }) => [...conversions.values()].some((each) => each.fallible));
    // An expression that fails says nothing about the type of the column that it replaces.
    const found = sql`SELECT DISTINCT misfit ->> 'column' AS name
      FROM (SELECT unnest(json_extract(${id(UNREAD)}, '$.misfits[*]')) AS misfit FROM ${rows} WHERE ${id(UNREAD)} IS NOT NULL)
      WHERE NOT json_exists(misfit, '$.derived')`;
    const misfits = fallible ? await engine.all<{ name: string }>(found) : [];
    return { query: query.text, kept, misfits: misfits.map(({ name }) => name) };
  }).catch((cause: unknown) => {
    if (!spec.where || !(cause instanceof EngineError) || !/^(Conversion|Out of Range)$/.test(cause.kind)) throw cause;
    const advice =
      'Declare the type of the column that it reads, list words such as n/a under null-values, or use try_cast.';
    const start = `The option where cannot be worked out for a row of ${source.name}`;
    throw new InputError(`${start}: ${engineErrorReason(cause)}. ${advice}`, {
      safeMessage: `${start}. ${advice}`,
    });
  });
  side.pass = pass;
  return pass.misfits;
}

/**
 * Tries to store a wide dataset with the short query. Returns false if that does not apply, or if a value was not
 * plainly written.
 */
async function tryShortQuery<Kept>(engine: Engine, side: Side<Kept>, columns: Column[]): Promise<boolean> {
  const { source, plans, pass } = side;
  // A source that is cheap to scan again is not copied, so its query would fail only later. The short query also cannot
  // prove that an omitted column is empty.
  if (pass || source.cheapToRescan || columns.length < WIDE || columns.length < plans.length) return false;
  try {
    const { kept } = await plannedForWidth(engine, columns.length, () => side.keep(plainCastsQuery(side), columns));
    side.pass = { query: typedQuery(side).text, kept, misfits: [] };
    return true;
  } catch (error) {
    if (error instanceof EngineError && !error.transient) return false;
    throw error;
  }
}

/**
 * Stores two small datasets at once, so that `keepRows` finds them done. DuckDB gives each buffer of a text file to one
 * thread, so a file of few buffers leaves threads idle. Large datasets take turns, because a misfit in the first would
 * make the work on the second a waste.
 */
export async function keepSmallSidesAtOnce(engine: Engine, sides: readonly Side<unknown>[]): Promise<void> {
  const mostBytes = FEW_BUFFERS_PER_THREAD * engine.threads * BUFFER_BYTES;
  const areSmall = sides.every(({ source }) => (source.textBytes ?? Infinity) <= mostBytes);
  if (sides.length < 2 || engine.threads < 2 || !areSmall) return;
  // An error is left to `keepRows`, since it may come from a type that is yet to be corrected, or from a lack of memory.
  await Promise.allSettled(sides.map((side) => keepRows(engine, side)));
}
