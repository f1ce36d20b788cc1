import { present } from '../model/errors';
import type { Engine } from './engine';
import { literalPath } from './parquet';
import { sql } from './sql';

/** A column of a Parquet file, or a part of one. */
export interface SchemaElement {
  name: string;
  /** The physical type, such as `INT96`. Null for a group. */
  type: string | null;
  /** As DuckDB prints it, with its unit and whether it is adjusted to UTC. */
  logicalType: string | null;
  duckdbType: string | null;
  precision: number | null;
  fieldId: number | null;
  /** How many elements lie directly within it. */
  children: number;
  repeated: boolean;
}

export interface Footer {
  /** Depth first, without the root. */
  schema: SchemaElement[];
  /** What Spark noted, if it wrote the file, by the keys that follow `org.apache.spark.`. */
  spark: Partial<Record<'version' | 'timeZone' | 'legacyDateTime' | 'legacyINT96', string>>;
}

/** Reads the footers of local files, and gives the one for each path. */
export async function readFooters(engine: Engine, paths: readonly string[]): Promise<(path: string) => Footer> {
  const files = sql`[${[...new Set(paths)].map(literalPath)}]`;
  const kinds = await engine.all<{ paths: string[]; schema: string; spark: string | null }>(sql`
    WITH schemas AS (
      SELECT file_name, to_json(list({name: name, type: type, logicalType: logical_type, duckdbType: duckdb_type,
        precision: precision, fieldId: field_id, children: coalesce(num_children, 0),
        repeated: repetition_type = 'REPEATED'} ORDER BY column_id)) AS schema
      FROM parquet_schema(${files}) WHERE column_id > 0 GROUP BY ALL),
    notes AS (
      SELECT file_name, json_group_object(substr(key::VARCHAR, 18), value::VARCHAR) AS spark FROM parquet_kv_metadata(${files})
      WHERE regexp_full_match(key::VARCHAR, 'org.apache.spark.(version|timeZone|legacy.*)') GROUP BY ALL)
    SELECT list(file_name) AS paths, schema, spark FROM schemas LEFT JOIN notes USING (file_name) GROUP BY ALL`);
  const footers = new Map<string, Footer>();
  for (const { paths: alike, schema, spark } of kinds) {
    const footer: Footer = {
      schema: JSON.parse(schema) as Footer['schema'],
      spark: JSON.parse(spark ?? '{}') as Footer['spark'],
    };
    alike.forEach((path) => footers.set(path, footer));
  }
  return (path) => present(footers.get(path), "a file's footer");
}
