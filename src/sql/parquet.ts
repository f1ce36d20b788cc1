import { sql, type Sql } from './sql';

/** An `Engine`, of which these options need only the memory limit in bytes. */
interface MemoryLimit {
  readonly memory: number;
}

const LARGEST_GROUP_BYTES = 128e6;
/**
 * The size of a row group in a run's own files. They are often written by a join that holds most of the memory, so the
 * groups are no larger than is needed to write them fast.
 */
const WORKING_GROUP_BYTES = { least: 16e6, ofColumn: 600_000 };
/** The most dictionary entries for one column, and for all columns together. See `groupOptions`. */
const DICTIONARY_ENTRIES = { ofColumn: 4000, ofFile: 500_000 };

/**
 * Escapes a path for DuckDB, which reads every path as a glob. A folder named `[old]` would otherwise match the wrong
 * files or none.
 */
export function literalPath(path: string): string {
  return path.replace(/[*?[]/g, '[$&]');
}

/** A relation over local Parquet files. `options` are further arguments of `read_parquet`. */
export function readParquet(paths: readonly string[], ...options: Sql[]): Sql {
  // The minimum and maximum in a footer ignore NaN. Without `can_have_nan`, DuckDB trusts them and skips rows that hold
  // NaN.
  const always = sql`[${paths.map(literalPath)}], hive_partitioning = false, can_have_nan = true`;
  return sql`read_parquet(${[always, ...options]})`;
}

/** The files that the `readParquet` relations within this SQL read. */
export function parquetPathsIn({ text }: Sql): string[] {
  const lists = [...text.matchAll(/read_parquet\(\[((?:'[^']*'|, )*)\]/g)].map(([, list = '']) => list);
  const literals = lists.flatMap((list) => list.match(/(?:'[^']*')+/g) ?? []);
  return literals.map((literal) =>
    literal
      .slice(1, -1)
      .replaceAll("''", "'")
      .replace(/\[([*?[])\]/g, '$1'),
  );
}

/**
 * Sizes row groups and dictionaries. Each thread holds a whole row group in memory and cannot spill it, so groups are
 * limited in bytes. A small dictionary limit still compresses repetitive columns and gives up early on the others,
 * which makes writing about 20% faster. Each column's dictionary is allocated in full, so the limit falls as `width`,
 * the number of columns, grows.
 */
function groupOptions({ memory }: MemoryLimit, width: number, mostBytes = Infinity): Sql {
  const entries = Math.min(DICTIONARY_ENTRIES.ofColumn, Math.ceil(DICTIONARY_ENTRIES.ofFile / width));
  const bytes = Math.floor(Math.min(memory / 32, LARGEST_GROUP_BYTES, mostBytes));
  return sql`FORMAT parquet, ROW_GROUP_SIZE_BYTES ${bytes}, DICTIONARY_SIZE_LIMIT ${entries}, WRITE_BLOOM_FILTER false`;
}

function workingGroupOptions(engine: MemoryLimit, width: number): Sql {
  return groupOptions(engine, width, Math.max(WORKING_GROUP_BYTES.least, width * WORKING_GROUP_BYTES.ofColumn));
}

/** Options for `COPY … TO`, for files that are kept or that other programs read. Pass them to `writeParquet`. */
export function parquetOptions(engine: MemoryLimit, width = 1): Sql {
  return sql`${groupOptions(engine, width)}, COMPRESSION snappy`;
}

/** Like `parquetOptions`, for the files that a run leaves in its folder, such as its changes. */
export function runFileOptions(engine: MemoryLimit, width = 1): Sql {
  return sql`${workingGroupOptions(engine, width)}, COMPRESSION snappy`;
}

/**
 * Options for temporary files that only this program reads. They are about a quarter larger, and a third faster to
 * write and read.
 */
export function stagingOptions(engine: MemoryLimit, width = 1): Sql {
  return sql`${workingGroupOptions(engine, width)}, COMPRESSION uncompressed, PARQUET_VERSION v2`;
}
