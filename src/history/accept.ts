import { isUtf8 } from 'node:buffer';
import { readFile } from 'node:fs/promises';
import { ENTRY_COLUMNS, isUnwritten, readAccepted } from '../compare/tracking/accepted-file';
import { byKey, COUNTS } from '../compare/tracking/ages';
import { isSensitiveCell } from '../compare/tracking/masking';
import { copyCsv } from '../datasets/output/copy';
import type { LoadedJob } from '../jobs/load-job';
import { resolveDataset } from '../jobs/resolve';
import { foldName, hasName, quoteNames } from '../model/columns';
import { TEXT } from '../model/data-type';
import { InputError } from '../model/errors';
import type { Engine } from '../sql/engine';
import { and, id, sql, type Sql } from '../sql/sql';
import { storageFor } from '../storage/storage-for';
import { withoutSecrets } from '../storage/location';
import { differencesView, requireComparisonJob } from './differences';
import { type RecordKey, valuesOfKey } from './record-key';

export interface AcceptOptions {
  /** Without one, every key that differs. */
  key?: RecordKey;
  /** Default: all that differs. */
  columns?: string[];
  /** The last day on which the entries hold. */
  until?: string;
  reason: string;
}

/** Appends the differences of the latest comparison to the job's file of accepted ones, with their values. */
export async function acceptDifferences(
  engine: Engine,
  loaded: LoadedJob,
  options: AcceptOptions,
): Promise<{ file: string; added: number }> {
  const { job, extensions } = loaded;
  const { accepted } = requireComparisonJob(job);
  if (!accepted) throw new InputError(`${job.name} has no file to keep them in. Add "accepted: accepted.csv" to it.`);
  const spec = resolveDataset(job, accepted);
  const file = withoutSecrets(spec.path);
  const byHand = (why: string): InputError => new InputError(`${file} ${why}. Add the entries by hand.`);
  if (!/^[^*?]*\.csv$/i.test(file) || Object.keys(accepted).length > 1) throw byHand('is not one plain CSV file');

  const wanted = await chosenCells(engine, loaded, options);
  const known = (await isUnwritten(spec)) ? undefined : await readAccepted(engine, spec, job.key, extensions.datasets);
  const same = [...job.key, ...ENTRY_COLUMNS].map(
    (name) => sql`${id('w', name)} IS NOT DISTINCT FROM ${id('k', name)}`,
  );
  const rows = known ? sql`(SELECT w.* FROM ${wanted} w ANTI JOIN ${known.rows} k ON ${and(same)})` : wanted;
  const added = await engine.count(rows);
  if (added === 0) return { file, added };

  const storage = storageFor(spec.path);
  const content = (known && (await storage.read(spec.path))) ?? Buffer.alloc(0);
  if (!isUtf8(content)) throw byHand('is not in UTF-8');
  const [header = '', ending = '\n'] = /^(.*)(\r?\n)?/.exec(content.toString())?.slice(1) ?? [];
  const delimiter = /[,;\t|](?=\s*"?_)/.exec(header)?.[0] ?? ',';
  const write = async (names: string[], from: Sql): Promise<string> => {
    const [path, columns] = [engine.scratchPath(), names.map((name) => ({ name, type: TEXT }))];
    await copyCsv(engine, { columns, rows: from }, path, {
      delimiter,
      compression: sql`none`,
      orderBy: byKey(job.key),
    });
    return readFile(path, 'utf8');
  };

  const all = [...job.key, ...ENTRY_COLUMNS];
  const needed = options.until === undefined ? all.filter((name) => name !== '_until') : all;
  let text: string;
  if (known && needed.every((name) => hasName(known.names, name)) && known.names.every((name) => hasName(all, name))) {
    const lines = (await write(known.names, rows)).replace(/^.*\n/, '');
    // A line break within quotes is part of a value.
    const ended = lines.replace(/"[^"]*"|\n/g, (found) => (found === '\n' ? ending : found));
    text = content.toString().replace(/(?<!\n)$/, ending) + ended;
  } else {
    // In a file with both columns, the one that is empty would stand for null.
    if (known && hasName(known.names, '_source') !== hasName(known.names, '_target')) {
      throw byHand('has only one of _source and _target');
    }
    text = await write(all, known ? sql`(FROM ${known.rows} UNION ALL BY NAME FROM ${rows})` : rows);
  }
  await storage.write(spec.path, text);
  return { file, added };
}

/** As entries. The values of a sensitive column stay out of the file, so its entry accepts any. */
async function chosenCells(engine: Engine, { job }: LoadedJob, options: AcceptOptions): Promise<Sql> {
  const { key, columns, until = null, reason } = options;
  const { table, summary } = await differencesView(engine, job, {});
  const texts = key === undefined ? [] : valuesOfKey(job.key, key);
  const chosen = and([
    ...texts.map((text, at) => sql`coalesce(${id(job.key[at] ?? '')}, '') = ${text ?? ''}`),
    ...(columns ? [sql`lower(_column) IN (${columns.map(foldName)})`] : []),
    // Naming a key again gives its entries a new date or reason.
    key === undefined ? COUNTS : sql`_status <> 'resolved'`,
  ]);
  const values = ['_source', '_target'].map(
    (name) => sql`CASE WHEN NOT ${isSensitiveCell(job)} THEN ${id(name)} END AS ${id(name)}`,
  );
  const rows = await engine.materialize(sql`
    SELECT DISTINCT ${job.key.map((name) => id(name))}, _column, ${values}, ${until}::DATE AS _until, ${reason} AS _reason
    FROM ${table.rows} WHERE ${chosen}`);
  if ((await engine.count(rows)) > 0) return rows;
  const where = `${key === undefined ? '' : ' for that key'}${columns ? ` in ${quoteNames(columns)}` : ''}`;
  throw new InputError(
    `Run ${summary.runId} found no difference${where}. "reconcile differences" lists what it found.`,
  );
}
