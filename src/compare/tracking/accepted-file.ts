import { didYouMean } from '../../config/validate';
import type { DatasetKind } from '../../datasets/kind';
import { openDataset } from '../../datasets/open';
import { pinDataset, readColumnNames } from '../../datasets/pin';
import { hasName, quoteNames } from '../../model/columns';
import type { DatasetSpec } from '../../model/dataset';
import { InputError } from '../../model/errors';
import type { Engine } from '../../sql/engine';
import { id, sql, type Sql } from '../../sql/sql';
import { withoutSecrets } from '../../storage/location';
import { storageFor } from '../../storage/storage-for';

/** What a file of accepted differences may have beside the key. */
export const ENTRY_COLUMNS = ['_difference', '_column', '_source', '_target', '_until', '_reason'];

/** The other columns of a run's differences, so that those can be accepted as they were written out. */
export const TRACKING_COLUMNS = ['_status', '_since', '_runs'];

export interface AcceptedFile {
  /** The columns that it has. */
  names: string[];
  /** The key and all of `ENTRY_COLUMNS`, as text but for `_until`. */
  rows: Sql;
}

/** Whether it is a CSV file that `reconcile accept` has yet to begin. */
export async function isUnwritten({ path }: DatasetSpec): Promise<boolean> {
  return /^[^*?]*\.[ct]sv$/i.test(path) && !(await storageFor(path).stat(path))?.size;
}

/** The usual advice, to add an option, would leave a file that `reconcile accept` cannot write. */
function unclearDay(file: string, { message, safeMessage }: InputError): InputError {
  const mend = `An _until in ${file} is no day, or could be several. Write the year first, as in 2025-06-30.`;
  return new InputError(mend + message.slice(safeMessage.length), { safeMessage: mend });
}

export async function readAccepted(
  engine: Engine,
  spec: DatasetSpec,
  key: readonly string[],
  kinds: readonly DatasetKind[],
): Promise<AcceptedFile> {
  const names = await readColumnNames(engine, { spec, kinds, pin: await pinDataset(spec, kinds) });
  const file = withoutSecrets(spec.path);
  const lacking = key.filter((name) => !hasName(names, name));
  if (lacking.length > 0) {
    throw new InputError(`The accepted differences in ${file} lack the key column ${quoteNames(lacking)}. Add it.`);
  }
  const allowed = [...key, ...ENTRY_COLUMNS, ...TRACKING_COLUMNS];
  const typeOf = (name: string): string => (hasName(['_until'], name) ? 'date' : 'string');
  const types = Object.fromEntries(names.filter((name) => hasName(allowed, name)).map((name) => [name, typeOf(name)]));
  const { columns, rows } = await openDataset(engine, { 'keep-empty': true, ...spec, types }, { kinds }).catch(
    (error: unknown) => {
      throw error instanceof InputError && /column "_until"/i.test(error.safeMessage) ? unclearDay(file, error) : error;
    },
  );
  // Passed over, a misspelled column would accept more than was meant.
  const unknown = columns.find(({ name }) => !hasName(allowed, name))?.name;
  if (unknown !== undefined) {
    throw new InputError(
      `The accepted differences in ${file} have the column ${quoteNames([unknown])}.${didYouMean(unknown, ENTRY_COLUMNS)} ` +
        `Beside the key they may have ${ENTRY_COLUMNS.join(', ')}.`,
    );
  }
  const values = [...key, ...ENTRY_COLUMNS].map((name) => {
    const value = hasName(names, name) ? id(name) : sql`NULL`;
    return sql`${value}::${name === '_until' ? sql`DATE` : sql`VARCHAR`} AS ${id(name)}`;
  });
  // What was resolved is listed as it used to be, and would be accepted if it came back.
  const isEntry = !hasName(names, '_status') || sql`lower(trim(_status)) IS DISTINCT FROM 'resolved'`;
  return { names, rows: sql`(SELECT ${values} FROM ${rows} WHERE ${isEntry})` };
}
