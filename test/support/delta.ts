import { mkdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { logName } from '../../src/delta/log';
import { scanSnapshot } from '../../src/delta/scan';
import { readSnapshot } from '../../src/delta/snapshot';
import { raw, sql } from '../../src/sql/sql';
import { folderWith, writeFiles } from './folder';

export const field = (name, type, metadata = {}) => ({ name, type, nullable: true, metadata });
export const struct = (...fields) => ({ type: 'struct', fields });

/** The first actions of a table as another engine would write them. */
export function creation(fields, { features, partitionColumns = [], configuration = {} } = {}) {
  const protocol = features
    ? { minReaderVersion: 3, minWriterVersion: 7, readerFeatures: features, writerFeatures: features }
    : { minReaderVersion: 1, minWriterVersion: 2 };
  const format = { provider: 'parquet', options: {} };
  const schemaString = JSON.stringify(struct(...fields));
  return [{ protocol }, { metaData: { id: 'id', format, schemaString, partitionColumns, configuration } }];
}

export const jsonLines = (actions) => actions.map((action) => JSON.stringify(action)).join('\n');

/** Builds a table file by file, without the code under test. */
export function handmadeTable(engine) {
  const table = folderWith();
  let versions = 0;
  return {
    table,
    commit: (...actions) => writeFiles(table, { [`_delta_log/${logName(versions++, 'json')}`]: jsonLines(actions) }),
    /** Writes the query's rows and returns the action that adds them. */
    async file(name, query, { copyOptions = '', ...extra } = {}) {
      const path = join(table, name);
      mkdirSync(dirname(path), { recursive: true });
      await engine.run(sql`COPY (${raw(query)}) TO ${path} (FORMAT parquet ${raw(copyOptions)})`);
      const size = statSync(path).size;
      return {
        add: { path: encodeURI(name), partitionValues: {}, size, modificationTime: 0, dataChange: true, ...extra },
      };
    },
  };
}

/** The table's rows as lists of values, sorted. */
export async function rowsOf(engine, table, version, options) {
  const { rows } = await scanSnapshot(engine, await readSnapshot(engine, table, version), options);
  return (await engine.all(sql`FROM ${rows} ORDER BY ALL`)).map(Object.values);
}
