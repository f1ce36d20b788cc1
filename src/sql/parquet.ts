import { sql, type Sql } from './sql';

/** DuckDB reads every path as a glob, so a folder named `[old]` would match nothing, or something else. */
export function literalPath(path: string): string {
  return path.replace(/[*?[]/g, '[$&]');
}

/** A relation over local Parquet files. `options` are further arguments of `read_parquet`. */
export function readParquet(paths: readonly string[], ...options: Sql[]): Sql {
  return sql`read_parquet(${[sql`[${paths.map(literalPath)}]`, sql`hive_partitioning = false`, ...options]})`;
}

/**
 * Options for `COPY … TO`. A small dictionary limit keeps the gain on repetitive columns and gives up early on the
 * others, which writes a fifth faster than the default.
 */
export const PARQUET_OPTIONS = sql`FORMAT parquet, COMPRESSION snappy, DICTIONARY_SIZE_LIMIT 4000, WRITE_BLOOM_FILTER false`;

/** For files that only a run's own steps read. They are a quarter larger, and a third faster to write and to read. */
export const STAGING_OPTIONS = sql`FORMAT parquet, COMPRESSION uncompressed, PARQUET_VERSION v2, DICTIONARY_SIZE_LIMIT 4000, WRITE_BLOOM_FILTER false`;
