import type { DatasetSpec, Pin } from '../model/dataset';
import { present } from '../model/errors';
import type { Engine } from '../sql/engine';
import type { DatasetKind } from './kind';
import { withPinned } from './pin';
import { orColumnsOf } from './source';
import { type Request, settle, type Settled } from './typing/settle';

/** Reads a dataset, or the part of it that `pin` names, in one pass over its bytes in the usual case. */
export function loadDataset<Kept>(
  engine: Engine,
  spec: DatasetSpec,
  pin: Pin,
  options: Omit<Request<Kept>, 'source' | 'spec'> & { kinds?: readonly DatasetKind[] },
): Promise<Settled<Kept>> {
  return withPinned(engine, { spec, pin, kinds: options.kinds }, async (found) => {
    const source = orColumnsOf(found, options.established ?? []);
    const [loaded] = await settle(engine, [{ ...options, source, spec }]);
    return present(loaded, 'the loaded dataset');
  });
}
