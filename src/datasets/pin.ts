import type { DatasetSpec, Pin } from '../model/dataset';
import type { Engine } from '../sql/engine';
import { withoutSecrets } from '../storage/location';
import { assertUnchanged } from './files/find';
import { openFiles, pinFiles } from './files/formats';
import type { DatasetKind } from './kind';
import { BUILT_IN_KINDS } from './registry';
import { type Source, typedSource } from './source';
import { outline } from './typing/outline';

/** Notes what the dataset consists of now. `spec.path` is absolute or a URL. `kinds` are the user's own. */
export async function pinDataset(spec: DatasetSpec, kinds: readonly DatasetKind[] = []): Promise<Pin> {
  const all = [...kinds, ...BUILT_IN_KINDS];
  for (const kind of all) {
    const wanted = spec.format === undefined ? await kind.claims(spec) : spec.format === kind.format;
    if (wanted) return { ...(await kind.pin(spec)), format: kind.format };
  }
  return pinFiles(
    spec,
    all.map(({ format }) => format),
  );
}

/** Opens what was pinned for the length of `work`, and fails if a file has changed before that is done. */
export async function withPinned<T>(
  engine: Engine,
  { spec, pin, kinds = [] }: { spec: DatasetSpec; pin: Pin; kinds?: readonly DatasetKind[] },
  work: (source: Source) => Promise<T>,
): Promise<T> {
  const kind = [...kinds, ...BUILT_IN_KINDS].find(({ format }) => format === pin.format);
  if (kind) return work(typedSource(withoutSecrets(spec.path), await kind.open(engine, spec, pin)));
  await assertUnchanged(pin.files);
  try {
    return await work(await openFiles(engine, spec, pin));
  } finally {
    // Also after a failure: a file that is still being written looks damaged, and this is the better message.
    if (!engine.signal?.aborted) await assertUnchanged(pin.files);
  }
}

/** The names of the dataset's columns, after `rename`. No row is typed. */
export function readColumnNames(engine: Engine, dataset: Parameters<typeof withPinned>[1]): Promise<string[]> {
  return withPinned(engine, dataset, async (source) => outline(source, dataset.spec).map(({ name }) => name));
}
