// https://github.com/delta-io/delta/blob/master/PROTOCOL.md#column-mapping
import { type DataType, sameType } from '../model/data-type';
import { InputError, present } from '../model/errors';
import type { Engine } from '../sql/engine';
import { literalPath } from '../sql/parquet';
import { id, sql, type Sql } from '../sql/sql';
import { withoutSecrets } from '../storage/location';
import type { Snapshot } from './actions';
import type { LocalFile } from './data-files';
import { columnMappingMode } from './features';
import type { Field } from './schema';

/** Data files that call the table's fields by the same names. */
export interface Layout {
  files: LocalFile[];
  nameOf(field: Field): string;
}

/** The field's name in partition values and statistics, and in data files unless the table maps by id. */
export function physicalName(snapshot: Snapshot, field: Field): string {
  if (columnMappingMode(snapshot) === 'none') return field.name;
  return field.metadata['delta.columnMapping.physicalName'] ?? field.name;
}

export async function layoutsOf(engine: Engine, snapshot: Snapshot, files: LocalFile[]): Promise<Layout[]> {
  if (columnMappingMode(snapshot) !== 'id') return [{ files, nameOf: (field) => physicalName(snapshot, field) }];
  const footers = await engine.all<{ path: string; names: string }>(
    sql`SELECT file_name AS path, to_json(list([field_id::VARCHAR, name] ORDER BY field_id)) AS names
      FROM parquet_schema([${files.map(({ path }) => literalPath(path))}]) WHERE field_id IS NOT NULL GROUP BY ALL`,
  );
  const namesByPath = new Map(footers.map(({ path, names }) => [path, names]));
  const layouts = new Map<string, Layout>();
  for (const file of files) {
    const names = namesByPath.get(file.path);
    if (!names) {
      throw new InputError(
        `${withoutSecrets(snapshot.table)} maps its columns by id, but its file ${file.add.path} has no ids. ` +
          'Rewrite the table with the engine that made it.',
      );
    }
    const layout = layouts.get(names) ?? { files: [], nameOf: nameById(names) };
    layout.files.push(file);
    layouts.set(names, layout);
  }
  return [...layouts.values()];
}

function nameById(pairs: string): Layout['nameOf'] {
  const names = new Map(JSON.parse(pairs) as [string, string][]);
  return ({ metadata }) => {
    const fieldId = metadata['delta.columnMapping.id'] ?? '';
    return names.get(fieldId) ?? `absent field ${fieldId}`;
  };
}

/** Renames the fields inside a value by position. A cast would match them by name. */
export function toLogical(value: Sql, physical: DataType, logical: DataType, depth = 0): Sql {
  if (sameType(physical, logical)) return value;
  const each = id(`each${depth}`);
  const inner = (part: Sql, from: DataType, to: DataType): Sql => toLogical(part, from, to, depth + 1);
  if (physical.kind === 'list' && logical.kind === 'list') {
    return sql`list_transform(${value}, lambda ${each}: ${inner(each, physical.item, logical.item)})`;
  }
  if (physical.kind === 'map' && logical.kind === 'map') {
    return sql`map_from_entries(list_transform(map_entries(${value}), lambda ${each}: {
      key: ${inner(sql`${each}['key']`, physical.key, logical.key)},
      value: ${inner(sql`${each}['value']`, physical.value, logical.value)}}))`;
  }
  if (physical.kind !== 'struct' || logical.kind !== 'struct') return value;
  const fields = logical.fields.map(({ name, type }, at) => {
    const stored = present(physical.fields[at], 'a physical field');
    return sql`${id(name)} := ${inner(sql`struct_extract(${value}, ${stored.name})`, stored.type, type)}`;
  });
  return sql`CASE WHEN ${value} IS NOT NULL THEN struct_pack(${fields}) END`;
}
