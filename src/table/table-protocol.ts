// https://github.com/delta-io/delta/blob/master/PROTOCOL.md#table-features
import type { Protocol } from '../delta/actions';

export const PLAIN_PROTOCOL: Protocol = { minReaderVersion: 1, minWriterVersion: 4 };

const VECTORS = 'deletionVectors';

/** The features that each writer version below 7 brought, from version 2 on. */
const IMPLIED = [
  ['appendOnly', 'invariants'],
  ['checkConstraints'],
  ['changeDataFeed', 'generatedColumns'],
  ['columnMapping'],
  ['identityColumns'],
];

const impliedBy = (writerVersion: number): string[] => IMPLIED.slice(0, writerVersion - 1).flat();

export function withVectors(protocol: Protocol): Protocol {
  const { minReaderVersion, minWriterVersion } = protocol;
  const readers = protocol.readerFeatures ?? (minReaderVersion === 2 ? ['columnMapping'] : []);
  const writers = protocol.writerFeatures ?? impliedBy(minWriterVersion);
  if (readers.includes(VECTORS)) return protocol;
  return {
    minReaderVersion: 3,
    minWriterVersion: 7,
    readerFeatures: [...readers, VECTORS],
    writerFeatures: [...writers, VECTORS],
  };
}

/** A reader refuses a table by its protocol, however few vectors are left. Other engines' features stay. */
export function withoutVectors(protocol: Protocol): Protocol {
  if (!protocol.readerFeatures?.includes(VECTORS)) return protocol;
  const others = (features: string[] = []): string[] => features.filter((feature) => feature !== VECTORS);
  const [readerFeatures, writerFeatures] = [others(protocol.readerFeatures), others(protocol.writerFeatures)];
  if (readerFeatures.length > 0) return { ...protocol, readerFeatures, writerFeatures };
  const plain = impliedBy(PLAIN_PROTOCOL.minWriterVersion);
  if (writerFeatures.every((feature) => plain.includes(feature))) return PLAIN_PROTOCOL;
  return { minReaderVersion: 1, minWriterVersion: 7, writerFeatures };
}
