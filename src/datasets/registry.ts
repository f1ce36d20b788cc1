import type { DatasetKind } from './kind';
import { deltaKind } from './kinds/delta';
import { jobKind } from './kinds/job';
import { postgresKind } from './kinds/postgres';

/** The kinds that are not plain files. They are asked after the user's own kinds, and before the file formats. */
export const BUILT_IN_KINDS: readonly DatasetKind[] = [postgresKind, jobKind, deltaKind];
