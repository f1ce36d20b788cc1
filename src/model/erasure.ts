/** To erase keys, or to let them in again. Their hashes lie in the run's folder, so that no payload holds a key. */
export interface ErasureRequest {
  by: string;
  reason?: string;
  lift?: boolean;
}

/** What is recorded of an erasure. */
export interface Erasure extends ErasureRequest {
  /** The keys that it added to the suppressed ones, or took from them. */
  keys: number;
  /** The keys that were asked for and had no row version, or for `lift` were not suppressed. */
  unknown: number;
  rowVersions: number;
}

export function removesRows(erasure: ErasureRequest | undefined): boolean {
  return erasure !== undefined && !erasure.lift;
}
