import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { folderWith } from '../support/folder';

const folder = process.env.SPARK_TEST_FOLDER;
const log = () => readFileSync(join(folder, 'log'), 'utf8');

async function ask(...request) {
  const socket = connect(join(folder, 'socket'));
  socket.write(`${JSON.stringify(request)}\n`);
  const { rows, error } = await json(socket).catch(() => ({ error: `Spark has ended. It needs Java 17.\n${log()}` }));
  if (error !== undefined) throw new Error(`${request.join(' ')}\n${error.replace(/\n\s+at .*/g, '')}`);
  return structuredClone(rows);
}

export const query = (text) => ask('query', text);
export const stream = (code, checkpoint = folderWith()) => ask('stream', code, checkpoint);
export const checkpoint = (table) => ask('checkpoint', table);
/** Makes Spark read the logs anew, as another session would. */
export const forget = () => ask('forget');

export const named = (table) => `delta.\`${table}\``;
export const feedOf = (table, ...versions) => query(`SELECT * FROM table_changes('${named(table)}', ${versions})`);

/** Delta works round a damaged checksum or checkpoint, and only says so in its log. Each call gives what is new. */
let read = log().length;
export function complaints() {
  const fresh = log().slice(read);
  read += fresh.length;
  return fresh.match(/ (WARN|ERROR) (Delta(?!History)|Snapshot|Check|Optimistic|Vacuum|FSInput|CDC).*/g) ?? [];
}
