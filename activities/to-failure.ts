import { ApplicationFailure } from '@temporalio/common';
import { codeOf, EngineError, InputError, safeMessageOf } from '../src/model/errors';
import { INPUT_FAILURE } from '../workflows/messages';

/** Faults of the set-up, which waiting does not mend. */
const LASTING_CODES: unknown[] = ['EACCES', 'EPERM', 'EROFS', 'EISDIR', 'ENOTDIR', 'EEXIST', 'ENAMETOOLONG', 'ELOOP'];
const MAX_MESSAGE_LENGTH = 4000;

/** The one place where an error becomes a Temporal failure. No cause and no stack go with it: they may quote values. */
export function toFailure(error: unknown): ApplicationFailure {
  const failure = ApplicationFailure.create({
    message: safeMessageOf(error).slice(0, MAX_MESSAGE_LENGTH),
    type: error instanceof InputError ? INPUT_FAILURE : 'ReconcileError',
    nonRetryable: isLasting(error),
  });
  failure.stack = '';
  return failure;
}

function isLasting(error: unknown): boolean {
  if (error instanceof EngineError) return !error.transient;
  // `fetch` reports a network fault as a TypeError with a cause. One without is a bug.
  if (error instanceof TypeError) return error.cause === undefined;
  const lasting = [InputError, RangeError, ReferenceError];
  return lasting.some((kind) => error instanceof kind) || LASTING_CODES.includes(codeOf(error));
}
