declare module 'parquetjs-lite' {
  import type { Writable } from 'node:stream';

  export class ParquetSchema {
    constructor(fields: Record<string, { type: string; optional?: boolean }>);
    readonly fields: unknown;
  }

  export interface Writer {
    appendRow(row: Record<string, unknown>): Promise<void>;
    close(): Promise<void>;
  }

  export const ParquetWriter: {
    openStream(
      schema: ParquetSchema,
      stream: Writable & { close(done: () => void): void },
      options?: object,
    ): Promise<Writer>;
  };
}
