// The request and the result of a run, and the version that it commits. A run takes one export (a delivery of the job's
// source), quarantines its bad rows, and records the changes in the job's table. A guard is a limit on a whole run: a
// run that exceeds one is held until a person approves or rejects it. An erased key was removed from all history.
import type { Membership } from './membership';
import type { AdoptedCounts, Adoption } from './adoption';
import type { Alteration } from './alteration';
import type { ChecksumResult } from './checksums';
import type { ColumnDifferences, DifferenceCounts, ComparisonVerdict } from './comparison-job';
import type { Erasure, ErasureRequest } from './erasure';
import type { Author, Decision } from './decision';
import type { PublishStatus } from './publishing';
import type { Reversal } from './reversal';

export type { Decision };

/** One export, to be reconciled once. */
export interface RunRequest {
  /** The name of a job that the worker has registered. */
  job: string;
  /** The run's id, which names its folder: letters, digits and hyphens. The client makes one by default. */
  runId: string;
  workflowId?: string;
  /** A dataset to read in place of the job's source, with that source's options. */
  source?: string;
  /** The time that the export describes. Default: the date in its path if the job has `as-of-from`, or else now. */
  asOf?: string;
  /** Identifies the export. An id that was committed is not applied again. Default: the run's id. */
  exportId?: string;
  /** The export's id and time default to those of its files, so that repeated triggers give one version. */
  triggered?: boolean;
  /** Inserts an export that is older than the latest at its place in the history, as `out-of-order: accept` would. */
  outOfOrder?: boolean;
  /** Overrides the job's `deletion-vectors`. */
  deletionVectors?: boolean;
  /** Approves in advance: a guard that trips gives a warning, and does not hold the run. */
  approve?: boolean;
  /** Computes the changes and commits nothing. */
  dryRun?: boolean;
  /** Who asked for the run, and why. The result and the version record it, as for a restore, a mend or an adoption. */
  author?: Author;
  /** Set if this run is part of a group's run. */
  member?: Membership;
  /**
   * True if a workflow drives the run with `reconcileWith`. Only changes which that workflow has seen may be committed.
   */
  driven?: boolean;
  /** The number of an earlier version, whose rows are made current again in place of reading an export. */
  restore?: number;
  /** A file that `quarantine --out` wrote and a person has edited. It is read in place of an export. */
  mend?: string;
  /**
   * The id of an earlier run whose partial export was staged but not applied. That export is read in place of the
   * source.
   */
  replay?: string;
  /** Makes this SCD2 table the first version, in place of reading an export. */
  adopt?: Adoption;
  /** Removes keys from all history, in place of reading an export. */
  erase?: ErasureRequest;
  /** Changes the table's columns in all history, in place of reading an export. */
  alter?: Alteration;
  /** Takes an earlier version's export back, in place of reading one. */
  revert?: Reversal;
}

/** Run ids sort by time. `unique` is a UUID. */
export function runIdAt(time: Date, unique: string): string {
  return `${time.toISOString().replace(/[-:.]/g, '')}-${unique.slice(0, 8)}`;
}

/** The `status` of a `RunResult`. */
export type RunStatus =
  'committed' | 'duplicate' | 'planned' | 'awaiting-approval' | 'rejected' | 'superseded' | ComparisonVerdict;

/** What a run was for, if not to apply an export. */
export type RunPurpose = 'dry-run' | 'mend' | 'restore' | 'erase' | 'alter' | 'revert';

/** `loaded = accepted + quarantined + duplicates`, plus `deleteMarkers` and `suppressed` in a job that has them. */
export interface RowCounts {
  /** Rows that were read from the export. */
  loaded: number;
  /** Rows that passed the checks and were compared. */
  accepted: number;
  /** Rows that were set aside as bad. */
  quarantined: number;
  /** Rows that were passed over because they repeat another row of their key, or are older than it. */
  duplicates: number;
  /** Rows that say that their key was deleted. */
  deleteMarkers?: number;
  /** Rows of erased keys. */
  suppressed?: number;
}

/** `inserted + updated + unchanged = accepted`, plus `backdated` for events. */
export interface ChangeCounts {
  /** Rows with a new key. */
  inserted: number;
  /** Rows whose values changed. */
  updated: number;
  /** Rows whose key is gone. */
  deleted: number;
  /** Rows that are equal to the stored ones. */
  unchanged: number;
  /** Stored rows that stay as they are because their key's row was quarantined. */
  withheld: number;
  /** Unchanged rows in which an `overwrite` (SCD Type 1) column was updated in place. */
  overwritten: number;
  /** Events (rows that each say what one key became at one time) that changed earlier history and no current row. */
  backdated?: number;
}

/** What a version did to the history before the current rows. */
export interface PastCounts {
  /** Row versions that were inserted into the past, and so were never current. */
  placed: number;
  /**
   * Stored row versions whose period was corrected, or was made empty because they turned out never to have been true.
   */
  revised: number;
  /** Keys whose current row changed. */
  currentRows: number;
}

/** How clusters, and the records in them, changed. A cluster is a set of records that stand for one entity. */
export interface ClusterCounts {
  /** How many clusters have each label. */
  clusters: {
    new: number;
    retired: number;
    modified: number;
    merged: number;
    split: number;
    renamed: number;
    /** Absent from the result of a run that an earlier release recorded, which counted these as new and retired. */
    relabelled?: number;
  };
  /** How many records were added, removed, or moved to another cluster. */
  records: { added: number; removed: number; moved: number };
}

/** What a result's `status` says about its other fields. */
interface FieldsByStatus {
  committed: { version: number };
  duplicate: { version: number };
  matched: { version: number };
  differs: { version: number };
  planned: { version: null };
  'awaiting-approval': { version: null; holdId: string };
  rejected: { version: null };
  superseded: { version: null };
}

/**
 * The result of a run. It has counts and file locations, and no cell values. Testing `status` narrows its type:
 *
 * - `committed`: the export is now the version `version`.
 * - `duplicate`: the export was committed before, as `version`.
 * - `matched`, `differs`: the verdict of a job with `mode: compare`. `version` numbers the comparison.
 * - `awaiting-approval`: the run is held, and has a `holdId`.
 * - `planned`: it was a dry run.
 * - `rejected`: a check, a person or a workflow refused the export.
 * - `superseded`: the run gave way to a newer export before it could commit.
 *
 * `version` is null for the last four. `late` from `reconcileExport`, and `failed` or `cancelled` from the client, are
 * results of other types, with `reasons` and no counts.
 */
export type RunResult = { [Status in RunStatus]: RunFields & { status: Status } & FieldsByStatus[Status] }[RunStatus];

/** The fields of a result, whatever its status. */
export interface RunFields {
  /** How the run ended, or that it is held. */
  status: RunStatus;
  /** The job's name. */
  job: string;
  /** The run's id. */
  runId: string;
  /** What the run was for. Absent for the run of an export. */
  purpose?: RunPurpose;
  /** The version that was committed; for a duplicate, the one that holds the export. */
  version: number | null;
  /** The time that the export describes. */
  asOf: string;
  /** Identifies the export, so that it is committed only once. */
  exportId: string;
  /**
   * For a duplicate: whether the export's rows differ from those that were committed. Absent if that cannot be known.
   */
  contentDiffers?: boolean;
  /** Why the run is held, rejected or superseded. */
  reasons: string[];
  /** What was noticed, and did not stop the run. */
  warnings: string[];
  /** What became of the export's rows. */
  rows: RowCounts;
  /**
   * The changes against the job's `target` if it has one, and otherwise against the latest version. For an out-of-order
   * full export, they are against the rows valid at its `as-of`.
   */
  changes: ChangeCounts;
  /**
   * For a large text export: how many rows were recognised as unchanged without being parsed, or why that shortcut was
   * not used. It affects only the run's speed.
   */
  fingerprints?: { matchedRows: number } | { unusedBecause: string };
  /** Set if the table already had a version with a later `as-of`. */
  outOfOrder?: true;
  /** What the run changed in earlier history. Absent if the export came in order and left the past alone. */
  past?: PastCounts;
  /** If the job has a `target` (another dataset to compute changes against): the changes to the job's own table. */
  recorded?: ChangeCounts;
  /** For `mode: compare`: the counts of differences. Such a result's `changes` count the rows that differ. */
  differences?: DifferenceCounts;
  /** For `mode: compare`: the differences in each column. */
  byColumn?: ColumnDifferences[];
  /** For a comparison of two databases by checksums: how much reading they saved. */
  checksums?: ChecksumResult;
  /** Set if the source and the target match, and differed in the previous comparison. */
  cleared?: true;
  /** Set if the rows are corrected quarantined rows (`--mend`), and not an export. */
  mended?: true;
  /** With `mended`: the ids of the job's checks that were not run, because they apply only to a whole export. */
  skippedChecks?: string[];
  /** How many keys were in quarantine in the previous version, and are valid in this export. */
  released: number;
  /** The verdict of each check. `ran` is false for a check that does not fit the export's columns. */
  checks: { id: string; severity: string; passed: boolean; failedRows?: number; ran?: false }[];
  /** A description of each column that was added, went missing or changed its type. */
  schemaChanges: string[];
  /** Present if the run turns deletion vectors on or off in an existing table. */
  deletionVectors?: boolean;
  /** What the job's own `vacuum` removed at the end of the run, if it was due. */
  vacuumed?: { files: number; bytes: number };
  /** If the job has `publish`: where each of those tables stood when the run ended. */
  published?: PublishStatus[];
  /** Set if the job has `cluster` columns. */
  clusters?: ClusterCounts;
  /** The group whose run this is, or is part of. */
  group?: string;
  /** For a group: each job's result, parents first. `rows` and `changes` are their sums. */
  jobs?: (RunResult | RunFailure)[];
  /** Set if a group that both loads and compares has committed its loads. Its `status` is the comparisons' verdict. */
  loadsCommitted?: true;
  /**
   * For the `duplicate` of a group that loads and compares: set if a comparison differed when the export was committed.
   */
  differedBefore?: true;
  /** In a group: the rows that stay current, and whose parent this run deletes. */
  orphans?: number;
  /** For a restore: the earlier version whose rows it makes current. */
  restoredFrom?: number;
  /** Set if the run imported an existing SCD2 table as the first version. */
  adopted?: AdoptedCounts;
  /** For `alter`: the changes to the columns, and who asked for them. */
  alteration?: Alteration;
  /** For `revert`: the version that was taken back, and who asked for it. */
  reversal?: Reversal;
  /** For `erase`: what was erased, and who asked for it. */
  erasure?: Erasure;
  /**
   * The files that an erasure or an alteration rewrote or removed, relative to the table. A dry run lists those that it would change.
   */
  touched?: string[];
  /** Who asked for the run, and why, if the request said so. */
  author?: Author;
  /** Who approved or rejected the run, and why. */
  decision?: Decision;
  /** A hash of the job's settings under which the run was computed. */
  definition?: string;
  /** For a held run: identifies the changes that are shown. The run gets a new id if it is computed and held again. */
  holdId?: string;
  /** When a held run is rejected unless someone decides. */
  expiresAt?: string;
  /**
   * Set if a list, such as `checks`, was cut to fit into a Temporal payload. The client and the commands read the full
   * list from the store.
   */
  shortened?: true;
  /** The locations of the job's table, and of the run's change set, quarantined rows and HTML report. */
  files: { table: string; changes?: string; quarantine?: string; report?: string };
}

/** A run that ended in an error or was cancelled. */
export interface RunFailure {
  /** Whether the run failed or was cancelled. */
  status: 'failed' | 'cancelled';
  /** The job's name. */
  job: string;
  /** The run's id. */
  runId: string;
  /** What the run was for. Absent for the run of an export. */
  purpose?: RunPurpose;
  /** The time that the export describes, if it is known. */
  asOf?: string;
  /** The export's id, if it is known. */
  exportId?: string;
  /** Why the run ended. */
  reasons: string[];
}

/** One version of a job's table. */
export interface Version {
  /** The version's number, from 0. */
  version: number;
  /** The time that its export describes. */
  asOf: string;
  /** The id of its export. */
  exportId: string;
  /** The id of the run that committed it. */
  runId: string;
  workflowId?: string;
  committedAt: string;
  /** What became of the export's rows. */
  rows: RowCounts;
  /**
   * The changes against the previous version. For an out-of-order full export, they are against the rows valid at its
   * `as-of`.
   */
  changes: ChangeCounts;
  /** The changes against the job's `target`, if it has one. */
  againstTarget?: ChangeCounts;
  /** Set if the table already had a version with a later `as-of`. */
  outOfOrder?: true;
  /** What the version changed in earlier history, if anything. */
  past?: PastCounts;
  schemaChanges: string[];
  /** For a restore: the earlier version whose rows this version has. */
  restoredFrom?: number;
  /**
   * The ids of the guesses made in reading the export, which will not hold a later run. Absent if the version came from
   * no export, or from an earlier release.
   */
  doubts?: string[];
  /** Set if the rows are corrected quarantined rows (`--mend`). */
  mended?: true;
  adopted?: AdoptedCounts;
  alteration?: Alteration;
  reversal?: Reversal;
  erasure?: Erasure;
  author?: Author;
  decision?: Decision;
  /** The id of the job's settings under which the version was made. Absent if 0.1.0 wrote the version. */
  definition?: string;
}
