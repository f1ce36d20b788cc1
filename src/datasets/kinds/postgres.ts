import type { DatasetSpec } from '../../model/dataset';
import { InputError } from '../../model/errors';
import { raw, sql, type Sql } from '../../sql/sql';
import { schemeOf, withoutSecrets } from '../../storage/location';
import type { DatasetKind } from '../kind';
import { findTable } from './postgres-catalog';
import { type Postgres, withPostgres } from './postgres-connection';
import { dumpRelation, loadDump } from './postgres-read';

export function isPostgres({ path }: DatasetSpec): boolean {
  return ['postgres', 'postgresql'].includes(schemeOf(path) ?? '');
}

function checkSpec(spec: DatasetSpec): void {
  const name = withoutSecrets(spec.path);
  if (!isPostgres(spec)) throw new InputError(`${name} is not a database. Write postgres://user@host:5432/database.`);
  if ((spec.table === undefined) === (spec.query === undefined)) {
    throw new InputError(`${name} is a database. Say what to read from it with either "table" or "query".`);
  }
}

async function relationOf(db: Postgres, { table, query = '' }: DatasetSpec): Promise<Sql> {
  if (table !== undefined) return (await findTable(db, table)).relation;
  // The query is the user's own SQL. It is first described as one statement, so it cannot end the read-only transaction.
  return sql`(${raw(query.replace(/;\s*(--[^\n']*\s*)?$/, ''))}
    )`;
}

/** As in pg_dump, a policy that applies becomes an error, unless the role or the URL has asked for row security. */
async function refuseHiddenRows(db: Postgres): Promise<void> {
  await db.query(
    sql`SELECT set_config(name, 'off', true) FROM pg_settings
      WHERE name = 'row_security' AND source NOT IN ('user', 'database user', 'client')`,
  );
}

/** A PostgreSQL table or query, read with COPY from one snapshot of the database. */
export const postgresKind: DatasetKind = {
  format: 'postgres',
  claims: isPostgres,
  async pin(spec) {
    checkSpec(spec);
    return { format: 'postgres', files: [] };
  },
  async open(engine, spec) {
    checkSpec(spec);
    const begin = sql`BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY`;
    const dump = await withPostgres(spec.path, begin, engine.signal, async (db) => {
      await refuseHiddenRows(db);
      return dumpRelation(db, await relationOf(db, spec), engine.scratchPath('.tsv'));
    });
    return loadDump(engine, dump, withoutSecrets(spec.path));
  },
};
