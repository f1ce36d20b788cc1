import { quoteNames } from '../../model/columns';
import { MAX_DECIMAL_DIGITS } from '../../model/data-type';
import { EngineError, InputError } from '../../model/errors';
import type { Engine } from '../../sql/engine';
import { literalPath, readParquet } from '../../sql/parquet';
import { sql, unionAll } from '../../sql/sql';
import { LIMITS, nestedTooDeep } from '../limits';
import { checkNames, typedPiece } from '../source';
import { FILE, groupBy, type LocalFile, nameOf, type ReadFiles } from './file-format';

interface SchemaElement {
  name: string;
  num_children: string | null;
  precision: string | null;
  logical_type: string | null;
}

export const readParquetPieces: ReadFiles = async (engine, files, _spec, warn) => {
  const described = [];
  for (const file of files) described.push({ file, schema: await schemaOf(engine, file) });
  const pieces = [];
  // DuckDB would cast every file to the types of the first, so files whose schemas differ are read apart.
  for (const group of groupBy(described, ({ schema }) => schema.slice(1))) {
    const own = group.map(({ file }) => file);
    const name = nameOf(own);
    checkSchema(group[0].schema, name);
    const cut = group[0].schema.filter(({ logical_type: type }) => /isAdjustedToUTC=1.*NANOS=Nano/.test(type ?? ''));
    if (cut.length > 0) {
      const names = quoteNames(cut.map((element) => element.name));
      warn(`${name} has ${names} in nanoseconds and with a zone, which can be read only to the microsecond.`);
    }
    const rows = readParquet(own.map(({ path }) => path));
    const columns = await engine.describe(readParquet([group[0].file.path]));
    // A column of the user's can hide the virtual column that says which file a row is from.
    const piece = columns.some((column) => /^file_index$/i.test(column.name))
      ? {
          name,
          fields: columns,
          rows: unionAll(
            own.map(
              ({ path }, at) =>
                sql`FROM ${typedPiece(name, { columns, rows: readParquet([path]) }, sql`${at} AS ${FILE}`).rows}`,
            ),
          ),
        }
      : typedPiece(name, { columns, rows }, sql`file_index AS ${FILE}`);
    pieces.push({ ...piece, files: own });
  }
  return pieces;
};

async function schemaOf(engine: Engine, file: LocalFile): Promise<SchemaElement[]> {
  try {
    return await engine.all(
      sql`SELECT * EXCLUDE (file_name) FROM parquet_schema(${literalPath(file.path)}) ORDER BY column_id`,
    );
  } catch (cause) {
    if (!(cause instanceof EngineError) || cause.transient) throw cause;
    throw new InputError(`${file.name} is cut short, damaged or not a Parquet file. Export it again, or set format.`, {
      cause,
    });
  }
}

/** Refuses what DuckDB would change without a word: it renames repeated columns, and reads long decimals as floats. */
function checkSchema(schema: readonly SchemaElement[], file: string): void {
  const names: string[] = [];
  // The elements come depth first. This holds the number of children that each open group still awaits.
  const awaited: number[] = [];
  for (const { name, num_children: children, precision } of schema) {
    while (awaited.at(-1) === 0) awaited.pop();
    if (awaited.length === 1) names.push(name);
    if (awaited.length > 0) awaited.push((awaited.pop() ?? 0) - 1);
    if (Number(children) > 0) awaited.push(Number(children));
    // Parquet spends two levels on a list or a map.
    if (awaited.length > 2 * LIMITS.nesting + 1) throw nestedTooDeep(file);
    if (Number(precision) > MAX_DECIMAL_DIGITS) {
      throw new InputError(
        `The column ${quoteNames(names.slice(-1))} of ${file} has decimals of ${precision} digits, ` +
          `and the limit is ${MAX_DECIMAL_DIGITS}. Export it as text.`,
      );
    }
  }
  checkNames(names, file);
}
