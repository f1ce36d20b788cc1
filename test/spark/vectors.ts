import { readSnapshot } from '../../src/delta/snapshot';
import { withEngine } from '../../src/sql/engine';

export async function hasVectors(table, version) {
  const { files } = await withEngine({ threads: 1 }, (engine) => readSnapshot(engine, table, version));
  return files.some((file) => file.deletionVector);
}
