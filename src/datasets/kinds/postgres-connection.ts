import type * as Pg from 'pg';
import type * as CopyStreams from 'pg-copy-streams';
import { requirePeer } from '../../config/optional-peer';
import { codeOf, InputError, messageOf } from '../../model/errors';
import { sql, type Sql } from '../../sql/sql';
import { withoutSecrets } from '../../storage/location';

/** One open transaction. */
export interface Postgres {
  /** The server's address, as it may be shown. */
  name: string;
  /** Runs exactly one statement. */
  query<Row extends Pg.QueryResultRow>(statement: Sql): Promise<Pg.QueryResult<Row>>;
  copyOut(statement: Sql): CopyStreams.CopyToStreamQuery;
  copyIn(statement: Sql): CopyStreams.CopyStreamQuery;
}

/** So that neither the server's nor the role's defaults change how a value is spelled. */
const SETTINGS = sql`SET LOCAL TIME ZONE 0; SET LOCAL DateStyle = 'ISO, YMD'; SET LOCAL IntervalStyle = postgres;
  SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex; SET LOCAL client_encoding = 'UTF8';
  SET LOCAL standard_conforming_strings = on; SET LOCAL array_nulls = on`;

// https://www.postgresql.org/docs/current/errcodes-appendix.html
const PASSING = /^(08|40|53|55P03|57|58)/;
/** The classes whose messages speak of names and settings. Others may quote a cell. */
const WITHOUT_VALUES = /^(0A|25|28|3D|3F|42)/;

const peer = (name: string): unknown => requirePeer(name, 'PostgreSQL', 'pg pg-copy-streams');

/** Runs `work` in the transaction that `begin` opens. Whatever `work` does not commit is rolled back. */
export async function withPostgres<T>(
  url: string,
  begin: Sql,
  signal: AbortSignal | undefined,
  work: (db: Postgres) => Promise<T>,
): Promise<T> {
  signal?.throwIfAborted();
  const [pg, streams] = [peer('pg') as typeof Pg, peer('pg-copy-streams') as typeof CopyStreams];
  const name = withoutSecrets(url);
  const client = newClient(pg, url);
  // A lost connection also fails the running query, which reports it.
  client.on('error', () => undefined);
  const disconnect = (): void => void client.connection.stream.destroy();
  signal?.addEventListener('abort', disconnect);
  let connected = false;
  try {
    await client.connect();
    connected = true;
    await client.query(sql`${begin}; ${SETTINGS}`.text);
    return await work({
      name,
      query: ({ text }) => client.query({ text, queryMode: 'extended' } as Pg.QueryConfig),
      copyOut: ({ text }) => client.query(streams.to(text)),
      copyIn: ({ text }) => client.query(streams.from(text)),
    });
  } catch (error) {
    signal?.throwIfAborted();
    if (error instanceof pg.DatabaseError) throw refusal(name, error);
    throw connected ? error : unreachable(name, error);
  } finally {
    signal?.removeEventListener('abort', disconnect);
    await client.end();
  }
}

function newClient(pg: typeof Pg, url: string): Pg.Client {
  try {
    return new pg.Client({
      connectionString: url,
      fallback_application_name: 'temporal-reconcile',
      connectionTimeoutMillis: 30_000,
      keepAlive: true,
    });
  } catch (error) {
    // Without the cause, which may hold the URL.
    throw new InputError(
      `${withoutSecrets(url)} cannot be used (${String(codeOf(error) ?? 'invalid')}). ` +
        'Write postgres://user@host:5432/database, and put the password in PGPASSWORD or percent-encode it.',
    );
  }
}

function unreachable(name: string, error: unknown): Error {
  const reason = String(codeOf(error) ?? messageOf(error));
  if (/password/i.test(reason)) return new InputError(`${name} asks for a password. Set PGPASSWORD.`);
  if (/SSL|TLS|CERT|SIGNATURE/.test(reason)) {
    return new InputError(`No secure connection to ${name} could be made (${reason}). Check sslmode and sslrootcert.`);
  }
  return new Error(`${name} could not be reached (${reason}). Check the host and the port.`);
}

function refusal(name: string, { code = '', message, detail, column, constraint }: Pg.DatabaseError): Error {
  if (PASSING.test(code)) return new Error(`${name} could not finish: ${message}.`);
  const mend = code.startsWith('28')
    ? 'Check the user in the URL, and the password there or in PGPASSWORD.'
    : 'Check the dataset against the database.';
  const full = `${name} refused: ${message}. ${detail ? `${detail} ` : ''}${mend}`;
  if (WITHOUT_VALUES.test(code)) return new InputError(full);
  const place = (column ?? constraint) ? ` at ${JSON.stringify(column ?? constraint)}` : '';
  return new InputError(full, { safeMessage: `${name} refused a value${place} (SQLSTATE ${code}). ${mend}` });
}
