// Takes Debezium's envelopes apart. An envelope has `op`, the row `before` and `after` the change, and `source`, which
// says when and where in the log it happened. The JSON converter may wrap it as `payload`, beside its `schema`. `op` is
// c for a create, u for an update, d for a delete, r for a row that a snapshot read, and t for a truncate.
import { BIGINT, type DataType, NULL, TEXT } from '../../model/data-type';
import { InputError } from '../../model/errors';
import { plural } from '../../model/text';
import type { Engine } from '../../sql/engine';
import { id, sql, type Sql } from '../../sql/sql';
import { FILE_INDEX } from '../files/file-format';
import type { StoredJson } from '../files/json';
import { exactJsonValues } from '../files/json-values';
import { type ConnectSchema, connectSchema, jsonText } from './connect-types';

/** The changes in some files. */
export interface Events {
  /**
   * Has `op`, `time`, the JSON texts `before` and `after`, `has_long_number`, `schema_id` (empty without a schema),
   * `FILE_INDEX`, and the columns that `position` reads.
   */
  rows: Sql;
  /** Each event's place in the database's log, by which events are put in order. */
  position: { type: DataType; value: Sql };
  /** The fields of the row, for each `schema_id` that occurs. Undefined for events without a schema. */
  schemas: Map<string, ConnectSchema[] | undefined>;
  /** Whether the events come from more than one table. */
  hasSeveralTables: boolean;
  hasTruncates: boolean;
  /** Whether a create has `PLACEHOLDER` for a value. That happens when it stands for a changed primary key. */
  hasIncompleteCreates: boolean;
}

/** What PostgreSQL's connector writes for a large value that an update left unchanged, and that the log omits. */
export const PLACEHOLDER = '__debezium_unavailable_value';
export const PLACEHOLDER_BASE64 = Buffer.from(PLACEHOLDER).toString('base64');

/**
 * Matches every number with a fraction and more than 15 digits, which a float may round. DuckDB keeps long integers
 * exact by itself.
 */
const LONG_NUMBER = String.raw`\d{9}\.\d|\.\d{8}`;

/**
 * The JSON texts at these JSON pointers. Keeping every digit is several times slower, so it is done only for the rows
 * whose column `has_long_number` says that they match `LONG_NUMBER`.
 */
export function jsonValues(json: Sql, pointers: readonly string[]): Sql {
  return sql`CASE WHEN has_long_number THEN ${exactJsonValues(json, pointers)}
    ELSE json_extract(${json}, [${pointers}])::VARCHAR[] END`;
}

const SOURCE_FIELDS = [
  'ts_ms',
  'db',
  'schema',
  'table',
  'lsn',
  'sequence',
  'file',
  'pos',
  'row',
  'commit_lsn',
  'change_lsn',
  'event_serial_no',
  'scn',
  'rs_id',
  'ssn',
] as const;
const POINTERS = ['/op', '/before', '/after', ...SOURCE_FIELDS.map((name) => `/source/${name}`)];

const part = (pointer: string): Sql => sql`nullif(parts[${POINTERS.indexOf(pointer) + 1}], 'null')`;
const source = (name: (typeof SOURCE_FIELDS)[number]): Sql => jsonText(part(`/source/${name}`));
const numberOf = (text: Sql): Sql => sql`try_cast(${text} AS BIGINT)`;
const digitsOf = (text: Sql, width: number): Sql =>
  sql`lpad(regexp_replace(lower(coalesce(${text}, '')), '0x|[^0-9a-f]', '', 'g'), ${width}, '0')`;

/** PostgreSQL's incremental snapshots have no `lsn`. Their `sequence`, such as `["20","35"]`, ends with the log's position. */
const POSTGRES_LSN = sql`coalesce(${numberOf(source('lsn'))}, ${numberOf(sql`regexp_extract(${source('sequence')}, ${'(\\d+)"\\]$'}, 1)`)})`;

/** How each connector says where in the log a change is. Text has a fixed width, so that it sorts rightly. */
const POSITIONS: { column: string; type: DataType; value: Sql }[] = [
  { column: 'postgres_position', type: BIGINT, value: POSTGRES_LSN },
  {
    column: 'mysql_position',
    type: { kind: 'decimal', precision: 38, scale: 0 },
    value: sql`CASE WHEN ${source('file')} IS NOT NULL THEN
      ((${numberOf(sql`regexp_extract(${source('file')}, ${'\\d+$'})`)}::HUGEINT * 1000000000000 + ${numberOf(source('pos'))})
        * 1000000000 + coalesce(${numberOf(source('row'))}, 0))::DECIMAL(38,0) END`,
  },
  {
    column: 'sql_server_position',
    type: TEXT,
    value: sql`CASE WHEN ${source('commit_lsn')} IS NOT NULL THEN
      '0x' || ${digitsOf(source('commit_lsn'), 32)} || ${digitsOf(source('change_lsn'), 32)} || ${digitsOf(source('event_serial_no'), 8)} END`,
  },
  {
    column: 'oracle_position',
    type: TEXT,
    value: sql`CASE WHEN ${source('scn')} IS NOT NULL THEN
      '0x' || ${digitsOf(source('scn'), 20)} || ${digitsOf(source('rs_id'), 20)} || ${digitsOf(source('ssn'), 8)} END`,
  },
];

/** Searching the text first spares most unwrapped events a second parse. */
const IS_WRAPPED = sql`CASE WHEN contains("json", '"payload"') THEN json_exists("json", '/payload') ELSE false END`;
const SCHEMA = sql`nullif(json_extract("json", '/schema')::VARCHAR, 'null')`;

/** Whether a message without `op` is a tombstone, a heartbeat, a transaction's boundary or a change of schema. */
function isNotice(message: Sql): Sql {
  const keys = sql`json_keys(${message})`;
  return sql`(coalesce(json_type(${message}), 'NULL') = 'NULL' OR ${keys} = ['ts_ms']
    OR list_has_all(${keys}, ['status', 'id', 'event_count']) OR list_has_all(${keys}, ['source', 'ddl']))`;
}

/** `objects` has the raw text of each message in `json`, and `FILE_INDEX`. */
export function splitEnvelopes(objects: Sql): Sql {
  const wrappedPointers = POINTERS.map((pointer) => `/payload${pointer}`);
  const flagged = sql`(SELECT *, ${IS_WRAPPED} AS is_wrapped, regexp_matches("json", ${LONG_NUMBER}) AS has_long_number FROM ${objects})`;
  const split = sql`(SELECT *, CASE WHEN is_wrapped THEN ${jsonValues(id('json'), wrappedPointers)}
    ELSE ${jsonValues(id('json'), POINTERS)} END AS parts FROM ${flagged})`;
  const message = sql`CASE WHEN is_wrapped THEN json_extract("json", '/payload') ELSE "json" END`;
  return sql`
    SELECT ${jsonText(part('/op'))} AS op, ${part('/before')} AS "before", ${part('/after')} AS "after",
      try(make_timestamptz(${numberOf(source('ts_ms'))} * 1000)) AS "time",
      ${POSITIONS.map(({ column, value }) => sql`${value} AS ${id(column)}`)},
      concat(${part('/source/db')}, ${part('/source/schema')}, ${part('/source/table')}) AS table_name,
      coalesce(CASE WHEN is_wrapped THEN md5(${SCHEMA}) END, '') AS schema_id,
      CASE WHEN ${part('/op')} IS NULL THEN ${isNotice(message)} ELSE ${part('/op')} IN ('"m"', '"h"') END AS is_notice,
      has_long_number, ${FILE_INDEX}
    FROM ${split}`;
}

/** Checks the `stored` result of `splitEnvelopes`. `name` names the files in messages. */
export async function readEvents(engine: Engine, { stored, objects }: StoredJson, name: string): Promise<Events> {
  const rows = sql`(FROM ${stored} WHERE is_notice IS NOT true)`;
  const row = sql`CASE WHEN op = 'd' THEN "before" ELSE "after" END`;
  const found = await engine.one<{
    strays: string;
    rowless: string;
    tables: boolean | null;
    truncates: boolean | null;
    incomplete: boolean | null;
    ids: string[] | null;
    counts: string[];
  }>(sql`
    SELECT count(*) FILTER (op IS NULL) AS strays,
      count(*) FILTER (op <> 't' AND starts_with(${row}, '{') IS NOT true) AS rowless, bool_or(op = 't') AS truncates,
      bool_or(op = 'c' AND (contains("after", ${PLACEHOLDER}) OR contains("after", ${PLACEHOLDER_BASE64}))) AS incomplete,
      min(nullif(table_name, '')) <> max(nullif(table_name, '')) AS "tables", list_sort(list(DISTINCT schema_id)) AS ids,
      [${POSITIONS.map(({ column }) => sql`count(${id(column)})`)}] AS counts FROM ${rows}`);
  if (Number(found.strays) > 0) {
    throw new InputError(
      `${name} has ${plural(Number(found.strays), 'message')} without "op", unlike a Debezium envelope. Write each message's value alone. ` +
        'If a transform has flattened the events, remove cdc, and set extract, delete-marker, keep-latest and valid-from.',
    );
  }
  if (Number(found.rowless) > 0) {
    throw new InputError(
      `${name} has ${plural(Number(found.rowless), 'event')} without a row as an object in "after", or for a delete in "before". ` +
        "In PostgreSQL, give the table a primary key or REPLICA IDENTITY FULL. MongoDB's events must be flattened, and read without cdc.",
    );
  }
  const position = POSITIONS.find((_, at) => Number(found.counts[at]) > 0);
  return {
    rows,
    position: position
      ? { type: position.type, value: id(position.column) }
      : { type: NULL, value: sql`NULL::VARCHAR` },
    schemas: await readSchemas(engine, objects, found.ids ?? [''], name),
    hasSeveralTables: found.tables === true,
    hasTruncates: found.truncates === true,
    hasIncompleteCreates: found.incomplete === true,
  };
}

/** A schema is longer than its event. So the events keep only its digest, and the few distinct ones are read apart. */
async function readSchemas(engine: Engine, objects: Sql, ids: string[], name: string): Promise<Events['schemas']> {
  const schemas: Events['schemas'] = new Map(ids.map((schemaId) => [schemaId, undefined]));
  if (ids.every((schemaId) => schemaId === '')) return schemas;
  const found = await engine.all<{ digest: string; text: string }>(sql`
    SELECT md5("text") AS digest, "text" FROM (SELECT DISTINCT ${SCHEMA} AS "text" FROM ${objects}) WHERE digest IN (${ids})`);
  for (const { digest, text } of found) {
    const envelope = connectSchema.safeParse(JSON.parse(text)).data;
    const fields = envelope?.fields?.find(
      ({ field, fields }) => (field === 'after' || field === 'before') && fields,
    )?.fields;
    if (!fields) {
      throw new InputError(
        `${name} has a "schema" that does not describe "after". Write the events with Kafka Connect's JsonConverter.`,
      );
    }
    schemas.set(digest, fields);
  }
  return schemas;
}
