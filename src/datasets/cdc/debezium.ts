// Reads Debezium's JSON events as rows: the row after each change, or before a delete. Events with the same schema form
// a piece, which is a group of rows with the same fields. An event's `op` is u for an update, d for a delete, and t for
// a truncate.
import { FEED_COLUMNS } from '../../model/change-feed';
import { quoteNames } from '../../model/columns';
import { TIMESTAMPTZ } from '../../model/data-type';
import type { DatasetSpec } from '../../model/dataset';
import type { Doubt } from '../../model/doubt';
import { InputError } from '../../model/errors';
import type { Engine } from '../../sql/engine';
import { withSignedExponent } from '../../sql/reading/numbers';
import { and, id, sql, type Sql } from '../../sql/sql';
import { describeFiles, FILE_INDEX, type FilePiece, type ReadFiles } from '../files/file-format';
import { storeJson } from '../files/json';
import { pointerTo } from '../files/json-structure';
import { cellColumn, cells, checkNames, NOT_RAGGED, type Piece } from '../source';
import { type ConnectSchema, decoderOf, jsonText } from './connect-types';
import {
  type Events,
  jsonValues,
  PLACEHOLDER,
  PLACEHOLDER_BASE64,
  readEvents,
  splitEnvelopes,
} from './debezium-events';
import { rankedPosition, withSnapshotsBeforeChanges } from './debezium-order';
import { type FieldValue, keyFields, operationField, withNullFields } from './pieces';

/**
 * Debezium writes `PLACEHOLDER` for a large value that an update left unchanged. These are its JSON forms in arrays of
 * text, numbers, bytes and UUIDs, in an hstore, and in bytes without a schema.
 */
const PLACEHOLDER_FORMS = [
  [PLACEHOLDER],
  [...Buffer.from(PLACEHOLDER)],
  [PLACEHOLDER_BASE64],
  ['b68a35a7-17ad-35b3-af2a-ae46edb4545a'],
  { [PLACEHOLDER]: PLACEHOLDER },
  JSON.stringify({ [PLACEHOLDER]: PLACEHOLDER }),
  PLACEHOLDER_BASE64,
].map((form) => JSON.stringify(form));

/** Gives every form of the placeholder as the plain text, which the option `unchanged-value` knows. */
function withPlainPlaceholder(json: Sql, text: Sql): Sql {
  return sql`CASE WHEN ${json} IN (${PLACEHOLDER_FORMS}) THEN ${PLACEHOLDER} ELSE ${text} END`;
}

/**
 * The rows of one piece. They have each field's JSON text in `cellColumn`, and `op`, `time`, `log_position` and
 * `FILE_INDEX`.
 */
interface SplitRows {
  /** The name by which messages refer to the files. */
  name: string;
  rows: Sql;
}

const ROW = sql`(CASE WHEN op = 'd' THEN "before" WHEN op <> 't' THEN "after" END)`;

/** The names in the events' rows. The fullest row comes first, so that the order does not depend on that of the events. */
async function namesIn(engine: Engine, events: Sql): Promise<string[]> {
  const layouts = await engine.all<{ names: string[] }>(sql`
    FROM (SELECT DISTINCT json_keys(${ROW}) AS "names" FROM ${events}) WHERE "names" IS NOT NULL ORDER BY len("names") DESC, "names"`);
  return [...new Set(layouts.flatMap(({ names }) => names))];
}

/**
 * Adds a delete for each update that changed the job's key. Debezium does that itself only for the primary key, which
 * the job's need not be.
 */
function withOldKeysDeleted(events: Sql, key: readonly string[]): Sql {
  if (key.length === 0) return events;
  const keyIn = (image: string): Sql => sql`(${jsonValues(id(image), key.map(pointerTo))})`;
  const isChanged = and([
    sql`len(list_filter(${keyIn('before')}, lambda part: part <> 'null')) = ${key.length}`,
    sql`${keyIn('before')} <> ${keyIn('after')}`,
  ]);
  return sql`(FROM ${events} UNION ALL
    SELECT * REPLACE ('d' AS op) FROM ${events} WHERE CASE WHEN op = 'u' AND "before" IS NOT NULL THEN ${isChanged} END)`;
}

/** Without a schema, the values are typed like those of any JSON file. Arrays and objects stay JSON text. */
async function untypedFields(engine: Engine, { rows }: SplitRows, names: readonly string[]): Promise<FieldValue[]> {
  if (names.length === 0) return [];
  const anyRow = (test: (json: Sql) => Sql): Sql =>
    sql`[${names.map((_, at) => sql`bool_or(${test(cellColumn(at))})`)}]`;
  const found = await engine.one<Record<'quoted' | 'nested' | 'exponent', (boolean | null)[]>>(sql`
    SELECT ${anyRow((json) => sql`starts_with(${json}, '"')`)} AS quoted,
      ${anyRow((json) => sql`starts_with(${json}, '[') OR starts_with(${json}, '{')`)} AS nested,
      ${anyRow((json) => sql`ascii(${json}) BETWEEN ascii('-') AND ascii('9') AND (contains(${json}, 'e') OR contains(${json}, 'E'))`)} AS exponent
    FROM ${rows}`);
  return names.map((name, at) => {
    const json = cellColumn(at);
    const quoted = Boolean(found.quoted[at] || found.nested[at]);
    if (quoted) return { field: { name, quoted }, value: withPlainPlaceholder(json, jsonText(json)) };
    return { field: { name }, value: found.exponent[at] ? withSignedExponent(json) : json };
  });
}

/** Decodes all values now, so that one which cannot be decoded exactly is refused with advice for its type. */
async function decodedFields(
  engine: Engine,
  split: SplitRows,
  schemas: readonly ConnectSchema[],
): Promise<{ rows: Sql; fields: FieldValue[] }> {
  const decoders = schemas.map(decoderOf);
  const decoded = decoders.map(({ type, decode }, at) => {
    const json = cellColumn(at);
    return type?.kind === 'text' ? withPlainPlaceholder(json, decode(json)) : decode(json);
  });
  const valueColumn = (at: number): Sql => id(`decoded${at}`);
  const rows = await engine.materialize(
    sql`SELECT *, ${decoded.map((value, at) => sql`${value} AS ${valueColumn(at)}`)} FROM ${split.rows}`,
  );
  const { lost } = await engine.one<{ lost: (boolean | null)[] }>(sql`
    SELECT [${schemas.map((_, at) => sql`bool_or(${cellColumn(at)} IS NOT NULL AND ${valueColumn(at)} IS NULL)`)}] AS lost FROM ${rows}`);
  const first = lost.indexOf(true);
  const failed = schemas[first];
  if (failed) {
    throw new InputError(
      `The column ${quoteNames([failed.field ?? ''])} of ${split.name} has a value that cannot be read exactly as its schema's ` +
        `${failed.name ?? failed.type}. ${decoders[first]?.advice ?? 'Check that the file is as the connector wrote it.'}`,
    );
  }
  const fields = decoders.map(({ type, quoted }, at) => ({
    field: { name: schemas[at]?.field ?? '', type, quoted },
    value: valueColumn(at),
  }));
  return { rows, fields };
}

async function pieceOf(
  engine: Engine,
  events: Events,
  schemaId: string,
  name: string,
  spec: DatasetSpec,
): Promise<Piece> {
  const schemas = events.schemas.get(schemaId);
  const ofSchema = sql`(FROM ${events.rows} WHERE schema_id = ${schemaId})`;
  const names = schemas?.map(({ field = '' }) => field) ?? (await namesIn(engine, ofSchema));
  const named = names.map((each) => ({ name: each }));
  checkNames(named, name);
  const key = keyFields(named, spec).map((field) => field.name);
  const changes = withOldKeysDeleted(ofSchema, key);
  const position = rankedPosition(events.position);
  // A delete may have the empty text in place of its other values, which would not fit a column of dates or numbers.
  const cellAt = (field: string, at: number): Sql => {
    const json = sql`nullif(texts[${at + 1}], 'null')`;
    return key.length === 0 || key.includes(field)
      ? json
      : sql`CASE WHEN op = 'd' THEN nullif(${json}, '""') ELSE ${json} END`;
  };
  const texts = names.length > 0 ? jsonValues(ROW, names.map(pointerTo)) : null;
  const kept = [...cells(names.map(cellAt)), sql`op, "time", log_position`, FILE_INDEX];
  const asWritten = await engine.materialize(
    sql`SELECT ${kept} FROM (SELECT *, ${position.value} AS log_position, ${texts} AS texts FROM ${changes})`,
  );
  const keyCells = key.map((field) => cellColumn(names.indexOf(field)));
  const stored = await withSnapshotsBeforeChanges(engine, asWritten, keyCells);
  const split = { name, rows: stored };
  const { rows, fields: own } = schemas?.length
    ? await decodedFields(engine, split, schemas)
    : { rows: stored, fields: await untypedFields(engine, split, names) };
  const fields = [
    ...own,
    operationField(id('op')),
    { field: { name: FEED_COLUMNS.time, type: TIMESTAMPTZ }, value: id('time') },
    { field: { name: FEED_COLUMNS.position, type: position.type }, value: id('log_position') },
  ];
  return {
    name,
    fields: fields.map(({ field }) => field),
    rows: sql`(SELECT ${cells(fields.map(({ value }) => value))}, ${NOT_RAGGED}, ${FILE_INDEX} FROM ${rows})`,
  };
}

function doubtsAbout(events: Events, name: string, { cdc }: DatasetSpec): Doubt[] {
  const doubts: Doubt[] = [];
  if (events.hasSeveralTables) {
    doubts.push({
      kind: 'several-tables',
      message: `${name} has the events of several tables, which were read as one. Unless they are its shards or partitions, give each table files and a job of its own.`,
    });
  }
  if (events.hasIncompleteCreates) {
    doubts.push({
      kind: 'incomplete-event',
      variant: 'create',
      message: `${name} creates a row without one of its large values, as PostgreSQL does when a primary key changes. That cell is null until the value is sent again. Set REPLICA IDENTITY FULL on the table, and have Debezium take a snapshot of the row.`,
    });
  }
  if (events.hasTruncates && cdc?.time === undefined) {
    doubts.push({
      kind: 'incomplete-event',
      variant: 'truncate',
      message: `${name} has a truncate, which a job with "valid-from: off" cannot apply, so the rows before it stay. Start a new job from the events after it.`,
    });
  }
  return doubts;
}

export const readDebezium: ReadFiles = async (engine, files, spec, warn) => {
  const pieces: FilePiece[] = [];
  for (const group of await storeJson(engine, files, spec, splitEnvelopes)) {
    const name = describeFiles(group.files);
    const events = await readEvents(engine, group, name);
    doubtsAbout(events, name, spec).forEach((doubt) => warn(doubt));
    for (const schemaId of events.schemas.keys()) {
      pieces.push({ ...(await pieceOf(engine, events, schemaId, name, spec)), files: group.files });
    }
  }
  // Events from before a column was added rightly have no value in it.
  const allFields = pieces.flatMap(({ fields }) => fields);
  return pieces.map((piece) => withNullFields(piece, allFields));
};
