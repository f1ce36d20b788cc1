import type { DatasetSpec, Pin } from '../model/dataset';
import type { Engine, Table } from '../sql/engine';

/**
 * A way to read one kind of dataset. A kind only delivers typed rows: `rename`, `types`, `null-values` and `where`
 * are applied to them afterwards.
 */
export interface DatasetKind {
  /** The name by which a dataset's `format` asks for this kind. */
  format: string;
  /** Whether a dataset that states no `format` is of this kind. Its path is absolute, or a URL. */
  claims(spec: DatasetSpec): boolean | Promise<boolean>;
  /** Notes what the dataset consists of now. The pin is stored and travels through Temporal, so it holds no secret. */
  pin(spec: DatasetSpec): Promise<Pin>;
  /** The rows as they were pinned. They may be scanned more than once, for as long as the engine is open. */
  open(engine: Engine, spec: DatasetSpec, pin: Pin): Promise<Table & { warnings?: string[] }>;
}
