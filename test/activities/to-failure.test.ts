import { toFailure } from '../../activities/to-failure';
import { EngineError, InputError } from '../../src/model/errors';

const system = (code) => Object.assign(new Error(code), { code });

test.each([
  [new InputError('no such column'), true],
  [new EngineError('Binder Error: no'), true],
  [new TypeError('x is not a function'), true],
  [system('EACCES'), true],
  [new EngineError('IO Error: No space left on device'), false],
  [new TypeError('fetch failed', { cause: system('ECONNRESET') }), false],
  [system('ENOSPC'), false],
])('%s ends the retries: %s', (error, nonRetryable) => {
  expect(toFailure(error).nonRetryable).toBe(nonRetryable);
});

test.each([
  new InputError('line 3 holds "s3cret"', { safeMessage: 'line 3 is wrong', cause: new Error('s3cret') }),
  new EngineError("Conversion Error: Could not convert string 's3cret' to INT32"),
])('no part of the failure quotes the value of: %s', (error) => {
  const { message, stack, cause, details } = toFailure(error);
  expect(message).toMatch(/line 3 is wrong|Could not convert/);
  expect(JSON.stringify([message, stack, String(cause), details])).not.toContain('s3cret');
});
