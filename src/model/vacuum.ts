// The request and the result of a vacuum, which removes the files that a job's table no longer needs.

export interface VacuumRequest {
  job: string;
  /** Files that fell out of use more recently than this are kept. */
  retainMs: number;
  /** The same for quarantined rows, which are in no version. Default: 90 days, or `retainMs` if that is longer. */
  retainQuarantineMs?: number;
  dryRun?: boolean;
  /** The ids of the runs that are running, queued or held. Their files are kept. */
  activeRuns?: string[];
}

/** The files and bytes that a vacuum removed, or in a dry run would remove. */
export interface VacuumResult {
  dryRun: boolean;
  /** Set when the table's `delta.deletedFileRetentionDuration` kept data files for longer than `retainMs`. */
  tableRetainMs?: number;
  /**
   * `replaced`: data files that a later version replaced. `abandoned`: staged files that no run needs. `runFiles`: the
   * files of old runs. `quarantine`: their quarantined rows.
   */
  removed: Record<'replaced' | 'abandoned' | 'runFiles' | 'quarantine', { files: number; bytes: number }>;
}
