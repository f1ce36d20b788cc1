// Builds the `protocol` and `metaData` actions of a commit: the table's schema, properties and Delta features.
import { randomUUID } from 'node:crypto';
import type { Action, Metadata, Snapshot } from '../delta/actions';
import { COMMIT_TIMES_FEATURE, withCommitTimesThroughout } from '../delta/commit-times';
import { deletedFileRetention } from '../delta/retention';
import { parseSchema, schemaString } from '../delta/schema';
import { columnFinder, columnsNotIn, findColumn } from '../model/columns';
import { present } from '../model/errors';
import type { Job } from '../model/job';
import { changesNames, columnsAfter, nameAfter, type NameChanges, namesAfter } from '../model/name-changes';
import { schemeOf } from '../storage/location';
import { STATS_PROPERTY, statsColumns } from './statistics';
import {
  alteredColumns,
  NAME_PROPERTY,
  originalName,
  SCD_COLUMNS,
  storedType,
  type TableColumn,
} from './table-columns';
import { PLAIN_PROTOCOL, withVectors, withWriterFeature } from './table-protocol';
import { erasedListOf, type VersionRecord } from './version-record';

/** The newest stored format that this release reads. A table stays in format 1 until it needs more. */
export const FORMAT_VERSION = 4;
export const FORMAT_PROPERTY = 'temporal-reconcile.formatVersion';
/** The format of a table whose job has turned deletion vectors on. */
const VECTORS_FORMAT = 3;
const VECTORS_PROPERTY = 'delta.enableDeletionVectors';
/** Says in a later format what format 3 says by its number. */
const OWN_VECTORS_PROPERTY = 'temporal-reconcile.deletionVectors';

/** The `engineInfo` of our commits. */
export const ENGINE_NAME = 'temporal-reconcile';

/** The shortest time for which our checkpoints keep a tombstone, which is the `remove` action of a replaced file. */
const TOMBSTONE_LIFE_MS = 30 * 24 * 3600_000;

/** How long our checkpoints remember that a file was replaced. */
export function tombstoneLife(snapshot: Snapshot): number {
  return Math.max(TOMBSTONE_LIFE_MS, deletedFileRetention(snapshot) ?? 0);
}

/**
 * Whether to turn on Delta's in-commit timestamps. An erasure that removes rows rewrites log files, and an object store
 * then gives them new modification times, which breaks time travel. Older engines cannot write to a table with this
 * feature, so it stays off if the erasure found no rows.
 */
function needsCommitTimes(job: Job, { erasure }: VersionRecord): boolean {
  return (erasure?.rowVersions ?? 0) > 0 && schemeOf(job.table) !== undefined;
}

/** Whether the job has turned deletion vectors on. Another engine may allow them too, for its own use. */
export function hasVectors(metadata: Metadata | undefined): boolean {
  const { [FORMAT_PROPERTY]: format, [OWN_VECTORS_PROPERTY]: isOn } = metadata?.configuration ?? {};
  return Number(format) === VECTORS_FORMAT || isOn === 'true';
}

/** The lowest format that makes every release which would misread the table refuse it. */
function formatOf(job: Job, record: VersionRecord): number {
  if (record.alterations ?? record.reverted) return 4;
  if (job.deletionVectors) return VECTORS_FORMAT;
  // Release 0.1.0 would let an erased key back in.
  return erasedListOf(record)?.rows ? 2 : (record.format ?? 1);
}

/**
 * The metadata of a table with these `columns`, once they are renamed or dropped. A renamed column keeps its comment,
 * and its place among the columns that have bounds.
 */
export function alteredMetadata(metadata: Metadata, columns: readonly TableColumn[], changes: NameChanges): Metadata {
  if (!changesNames(changes)) return metadata;
  const after = alteredColumns(columns, changes);
  const ofStoredNames: NameChanges = { rename: [], drop: [] };
  for (const { name, stored } of columns) {
    const newName = nameAfter(changes, name);
    if (newName === undefined) ofStoredNames.drop.push(stored);
    else ofStoredNames.rename.push({ from: stored, to: present(findColumn(after, newName), 'a column').stored });
  }
  const fields = columnsAfter(ofStoredNames, parseSchema(metadata.schemaString)).map((field) => {
    const { [NAME_PROPERTY]: _, ...others } = field.metadata ?? {};
    return { ...field, metadata: others };
  });
  const bounded = metadata.configuration[STATS_PROPERTY]?.split(',');
  const configuration = {
    ...metadata.configuration,
    ...(bounded && { [STATS_PROPERTY]: namesAfter(ofStoredNames, bounded).join(',') }),
  };
  return { ...metadata, schemaString: schemaString(fields), configuration };
}

/** The action that sets the table's protocol. Empty if the protocol need not change. */
export function protocolActions(job: Job, record: VersionRecord, base: Snapshot | undefined): Action[] {
  let protocol = base?.protocol ?? PLAIN_PROTOCOL;
  if (job.deletionVectors) protocol = withVectors(protocol);
  if (needsCommitTimes(job, record)) protocol = withWriterFeature(protocol, COMMIT_TIMES_FEATURE);
  return protocol === base?.protocol ? [] : [{ protocol }];
}

/** Comments and columns that another engine has added to `previous` are kept. */
function schemaOf(columns: readonly TableColumn[], previous?: Metadata): string {
  const known = previous ? parseSchema(previous.schemaString) : [];
  const findKnown = columnFinder(known);
  const ours = [
    ...columns.map((column) => ({
      name: column.stored,
      type: storedType(column),
      metadata: { ...findKnown(column.stored)?.metadata, ...originalName(column) },
    })),
    ...SCD_COLUMNS.map((column) => ({ ...column, metadata: findKnown(column.name)?.metadata })),
  ];
  return schemaString([...ours, ...columnsNotIn(known, ours)]);
}

/**
 * The action that creates the table's metadata, or changes its schema or properties. Empty if nothing changes.
 * `columnsBefore` are the columns of the version that has the metadata `stored`.
 */
export function metadataActions(
  job: Job,
  record: VersionRecord,
  stored?: Metadata,
  columnsBefore: readonly TableColumn[] = [],
): Action[] {
  const { columns, alteration } = record;
  const previous = stored && alteration ? alteredMetadata(stored, columnsBefore, alteration) : stored;
  const format = formatOf(job, record);
  const schema = schemaOf(columns, previous);
  const { [VECTORS_PROPERTY]: _, [OWN_VECTORS_PROPERTY]: _own, ...others } = previous?.configuration ?? {};
  const kept = (hasVectors(previous) && !job.deletionVectors ? others : previous?.configuration) ?? {};
  const configuration = {
    ...(needsCommitTimes(job, record) ? withCommitTimesThroughout(kept) : kept),
    'delta.enableChangeDataFeed': 'true',
    'delta.enableExpiredLogCleanup': 'false',
    [STATS_PROPERTY]: statsColumns(job, columns, previous).join(','),
    [FORMAT_PROPERTY]: String(format),
    ...(job.deletionVectors && { [VECTORS_PROPERTY]: 'true' }),
    ...(job.deletionVectors && format > VECTORS_FORMAT && { [OWN_VECTORS_PROPERTY]: 'true' }),
  };
  if (previous) {
    const metaData = { ...previous, schemaString: schema, configuration };
    return JSON.stringify(metaData) === JSON.stringify(stored) ? [] : [{ metaData }];
  }
  const metaData: Metadata = {
    id: randomUUID(),
    name: job.name,
    format: { provider: 'parquet', options: {} },
    schemaString: schema,
    partitionColumns: ['_is_current'],
    configuration,
    createdTime: Date.now(),
  };
  return [{ metaData }];
}
