import { listLog } from '../../delta/log';
import { InputError } from '../../model/errors';
import { recordAt, requireJobTable } from '../../table/job-table';
import { tableOfJobFile } from '../../table/locate';
import { readSnapshotRows } from '../../table/read-rows';
import type { DatasetKind } from '../kind';
import { NO_OPTIONS } from '../spec';

/** Another job's current rows, at its latest version or at `version`. The path is its job file. */
export const jobKind: DatasetKind = {
  format: 'job',
  claims: ({ path }) => /\.ya?ml$/i.test(path),
  options: NO_OPTIONS,
  async pin({ path, version }) {
    const table = await tableOfJobFile(path);
    const latest = (await listLog(table)).commits.at(-1);
    if (latest === undefined) throw new InputError(`The job ${path} has no version yet in ${table}. Run it first.`);
    return { format: 'job', files: [], version: version ?? latest };
  },
  async open(engine, { path }, { version }) {
    const table = await requireJobTable(engine, await tableOfJobFile(path));
    return readSnapshotRows(engine, table, await recordAt(table, version));
  },
};
