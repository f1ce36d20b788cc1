import type { CheckDefinition } from '../checks/definition';
import type { Comparator } from '../compare/comparator';
import type { DatasetKind } from '../datasets/kind';

/** What users add in code, through the plugin's options or a job's `modules`. */
export interface Extensions {
  checks: CheckDefinition[];
  comparators: Comparator[];
  datasets: DatasetKind[];
}
