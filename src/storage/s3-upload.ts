import { createReadStream } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import type { CompletedPart, S3 } from '@aws-sdk/client-s3';
import pLimit from 'p-limit';

const PART_BYTES = 16 * 2 ** 20;
const MOST_PARTS = 10_000;

/** The SDK can resend bytes but not a stream, so a part is held in memory. This bounds them, over all uploads. */
const inMemory = pLimit(6);

/** Readers see the object only once all of it has arrived. */
export async function uploadFile(
  client: S3,
  object: { Bucket: string; Key: string },
  path: string,
  abortSignal?: AbortSignal,
): Promise<void> {
  const { size } = await stat(path);
  if (size <= PART_BYTES) {
    await inMemory(async () => client.putObject({ ...object, Body: await readFile(path) }, { abortSignal }));
    return;
  }
  const partBytes = Math.max(PART_BYTES, Math.ceil(size / MOST_PARTS));
  const upload = { ...object, UploadId: (await client.createMultipartUpload(object, { abortSignal })).UploadId };
  const faults: unknown[] = [];
  const Parts: CompletedPart[] = [];

  async function send(at: number): Promise<void> {
    if (faults.length > 0) return;
    try {
      const range = { start: at * partBytes, end: (at + 1) * partBytes - 1, highWaterMark: 2 ** 20 };
      const part = { ...upload, PartNumber: at + 1, Body: await buffer(createReadStream(path, range)) };
      Parts[at] = { PartNumber: at + 1, ETag: (await client.uploadPart(part, { abortSignal })).ETag };
    } catch (error) {
      faults.push(error);
    }
  }

  try {
    await Promise.all(Array.from({ length: Math.ceil(size / partBytes) }, (_, at) => inMemory(send, at)));
    if (faults.length > 0) throw faults[0];
    await client.completeMultipartUpload({ ...upload, MultipartUpload: { Parts } }, { abortSignal });
  } catch (error) {
    // Parts that are left behind cost money. If the store is gone, the first error is the one to tell.
    await client.abortMultipartUpload(upload).catch(() => undefined);
    throw error;
  }
}
