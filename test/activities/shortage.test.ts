import { explainShortage } from '../../activities/shortage';
import { toFailure } from '../../activities/to-failure';
import { EngineError } from '../../src/model/errors';
import { withEngine } from '../../src/sql/engine';
import { sql } from '../../src/sql/sql';
import { objectStorage } from '../../src/storage/object-storage';

const failureOf = (error) => toFailure(explainShortage(error, { table: '/lake/t' }));

test('out of memory is not tried again, and names both mends', async () => {
  const query = sql`SELECT list(range) FROM range(50000000)`;
  const { message, nonRetryable } = failureOf(await withEngine({ memory: 32e6 }, (e) => e.run(query)).catch((e) => e));
  expect(message).toMatch(/^Out of Memory.*Raise --memory \(.*`partitions`/);
  expect(nonRetryable).toBe(true);
});

test.each([
  Object.assign(new Error('ENOSPC: no space left on device, write'), { code: 'ENOSPC' }),
  new EngineError('IO Error: Could not write file "/lake/t/a.parquet": No space left on device'),
])('a full store is named, and tried again: %s', (error) => {
  expect(failureOf(error)).toMatchObject({
    message: expect.stringMatching(/full.*\/lake\/t.*vacuum/),
    nonRetryable: false,
  });
});

test('a full bucket is named', async () => {
  const bucket = { put: () => Promise.reject(new Error()), explain: () => ({ code: 'XMinioStorageFull' }) };
  await expect(objectStorage(() => bucket).write('s3://lake/t/a', '')).rejects.toThrow(/store is full.*s3:\/\/lake/);
});
