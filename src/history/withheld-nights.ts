import { retyped } from '../scd2/retype';
import type { Engine } from '../sql/engine';
import { sql, unionAll } from '../sql/sql';
import { readBucketFiles, stillStored } from '../staging/bucket-files';
import { type JobTable, keyOfTable, readRecords } from '../table/job-table';
import { withKeysIn } from '../table/key';
import type { VersionRecord } from '../table/version-record';
import { keyRow, type RecordKey } from './record-key';

/** The versions, among the last ones, after which a record was in quarantine. */
export async function withheldNights(
  engine: Engine,
  table: JobTable,
  record: RecordKey,
  last: number,
): Promise<VersionRecord[]> {
  const key = keyOfTable(table);
  const wanted = await keyRow(engine, key, record);
  const records = (await readRecords(table, last)).filter(({ withheldKeys }) => withheldKeys.length > 0);
  const queries = await engine.map(records, async ({ version, withheldKeys }) => {
    const files = await stillStored(table.location, withheldKeys);
    if (files.length === 0) return [];
    const rows = await readBucketFiles(engine, table.location, files);
    const keys = retyped({ columns: await engine.describe(rows), rows }, key.columns);
    return sql`SELECT ${version} AS version FROM ${withKeysIn(keys, wanted, key)}`;
  });
  const found =
    queries.flat().length > 0 ? await engine.all<{ version: number }>(sql`FROM ${unionAll(queries.flat())}`) : [];
  return records.filter(({ version }) => found.some((each) => Number(each.version) === version));
}
