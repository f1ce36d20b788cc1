import { EngineError } from '../../model/errors';
import type { TypingRequest } from './request';

/**
 * Runs a query on the dataset. If the fast reader fails on an untidy file, the query runs again on the tolerant reader.
 */
export async function withTolerantRetry<T>({ source }: TypingRequest<unknown>, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof EngineError) || error.transient || !source.pieces.some(({ tolerantRows }) => tolerantRows))
      throw error;
    for (const piece of source.pieces)
      Object.assign(piece, { rows: (await piece.tolerantRows?.()) ?? piece.rows, tolerantRows: undefined });
    return work();
  }
}
