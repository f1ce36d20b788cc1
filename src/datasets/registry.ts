import type { DatasetKind } from './kind';

/** The kinds that are not plain files. They are asked after the user's own kinds, and before the file formats. */
export const BUILT_IN_KINDS: readonly DatasetKind[] = [];
