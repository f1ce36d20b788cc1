import type { Pin } from '../../model/dataset';
import type { Job } from '../../model/job';
import { MAX_BUCKETS } from '../../table/bucket';
import type { JobTable } from '../../table/job-table';
import { currentBytes } from '../../table/read-rows';

/** A bucket of this much text is compared in about as much memory. */
const BUCKET_BYTES = 1e9;
/** A part of this much text is worth an activity of its own. */
const PART_BYTES = 256e6;
const MAX_PARTS = 256;
/** How much larger than a packed file its rows are as text. */
const EXPANSION = 3;

function textBytes({ location, size }: Pin['files'][number]): number {
  return /\.(csv|tsv|txt|jsonl?|ndjson)$/i.test(location) ? size : size * EXPANSION;
}

function sizeOf(pins: readonly Pin[]): number {
  return pins.flatMap((pin) => pin.files).reduce((sum, file) => sum + textBytes(file), 0);
}

/** Enough buckets that each fits in memory. A table never gets fewer than it has, unless the job says so. */
export function chooseBuckets(
  job: Job,
  datasets: readonly Pin[][],
  table: JobTable | undefined,
  memory: number,
): number {
  if (job.partitions) return job.partitions;
  const stored = table ? currentBytes(table) * EXPANSION : 0;
  const needed = Math.max(stored, ...datasets.map(sizeOf)) / Math.min(BUCKET_BYTES, memory / 2.5);
  return Math.min(MAX_BUCKETS, Math.max(table?.latest.buckets ?? 1, 2 ** Math.ceil(Math.log2(Math.max(1, needed)))));
}

/** Splits a dataset of plain files into parts of about equal size, which load side by side. */
export function splitIntoParts(job: Job, pin: Pin): Pin[] {
  const bytes = sizeOf([pin]);
  const wanted = Math.min(MAX_PARTS, pin.files.length, Math.max(job.partitions ?? 1, Math.round(bytes / PART_BYTES)));
  if (wanted <= 1 || pin.version !== undefined) return [pin];
  const parts: Pin[] = Array.from({ length: wanted }, () => ({ ...pin, files: [] }));
  let before = 0;
  for (const file of pin.files) {
    parts[Math.floor((wanted * (before + textBytes(file) / 2)) / (bytes + 1))]?.files.push(file);
    before += textBytes(file);
  }
  return parts.filter((part) => part.files.length > 0);
}
