import type { ClusterCounts } from './run';

/** `new-name`: the cluster's name is nowhere in the earlier version. */
export const CLUSTER_LABELS = ['new', 'retired', 'modified', 'merged', 'split', 'renamed', 'new-name'] as const;

export type ClusterLabel = (typeof CLUSTER_LABELS)[number];

/** The counts, and the first of the changed clusters, in the columns of `clusters --show clusters`. */
export interface ClusterSummary extends ClusterCounts {
  changed: Record<string, unknown>[];
}
