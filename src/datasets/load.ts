import type { Column } from '../model/data-type';
import type { DatasetSpec, Pin } from '../model/dataset';
import { present } from '../model/errors';
import type { Engine } from '../sql/engine';
import type { Sql } from '../sql/sql';
import type { DatasetKind } from './kind';
import { withPinned } from './pin';
import { orColumnsOf } from './source';
import type { Keeping } from './typing/plan';
import { settle, type Settled } from './typing/settle';

export interface LoadOptions<Kept> {
  kinds?: readonly DatasetKind[];
  /** The table's types so far. Values are read as these, but numbers may widen. `spec.types` wins over them. */
  established?: readonly Column[];
  /** Unless `as-read`, columns come as `storableType()`. A value that would be lost is a misfit. */
  keeping?: Keeping;
  key?: readonly string[];
  /**
   * Writes the query, which has the columns and UNREAD, and returns a relation that reads it back. It is called again
   * if the types prove wrong, and also after it has thrown an `EngineError`, if the file proves untidy.
   */
  keep(query: Sql, columns: Column[]): Promise<{ kept: Kept; rows: Sql }>;
}

/** Reads a dataset, or the part of it that `pin` names, in one pass over its bytes in the usual case. */
export function loadDataset<Kept>(
  engine: Engine,
  spec: DatasetSpec,
  pin: Pin,
  options: LoadOptions<Kept>,
): Promise<Settled<Kept>> {
  return withPinned(engine, { spec, pin, kinds: options.kinds }, async (found) => {
    const source = orColumnsOf(found, options.established ?? []);
    const [loaded] = await settle(engine, [{ ...options, source, spec }]);
    return present(loaded, 'the loaded dataset');
  });
}
