// A connector as somebody outside would write it: it imports only what the package exports.
import { readFile, writeFile } from 'node:fs/promises';
import { z } from 'zod';
import { type DatasetKind, InputError, sql, withoutSecrets } from '../../src/index';

interface Store {
  revision: number;
  applied: string[];
  rows: { id: number; name: string }[];
}

const options = z.strictObject({ file: z.string(), 'row-bytes': z.coerce.number().default(100) });

/** Rows in a JSON file, which stands in for a server. `opened` is told of each part that is read. */
export function storeKind(opened: (part: unknown) => void = () => {}): DatasetKind<z.output<typeof options>> {
  const read = async (file: string): Promise<Store> => JSON.parse(await readFile(file, 'utf8'));
  return {
    format: 'store',
    claims: ({ path }) => path.startsWith('store://'),
    options,
    async pin({ options }) {
      return { format: 'store', files: [], detail: (await read(options.file)).revision };
    },
    size: async (_, { options }) => (await read(options.file)).rows.length * options['row-bytes'],
    async split(_, { options }, pin, count) {
      const length = Math.min(count, (await read(options.file)).rows.length);
      return Array.from({ length }, (_, index) => ({ ...pin, part: [index, length] }));
    },
    async open(engine, { path, options }, { detail, part }) {
      const { revision, rows } = await read(options.file);
      if (revision !== detail) throw new InputError(`${withoutSecrets(path)} has changed.`);
      opened(part);
      const [index, count] = (part ?? [0, 1]) as [number, number];
      const file = engine.scratchPath('.json');
      await writeFile(file, JSON.stringify(rows.filter(({ id }) => id % count === index)));
      const relation = sql`read_json(${file}, format = 'array', columns = {id: 'INTEGER', name: 'VARCHAR'})`;
      return { columns: await engine.describe(relation), rows: relation };
    },
    writer: {
      check({ query }) {
        if (query) throw new InputError('A query cannot be written to.');
      },
      async apply(engine, { options }, { changeSetId, upserts, deletes }) {
        const store = await read(options.file);
        if (store.applied.includes(changeSetId)) return 'already-applied';
        const written = await engine.all<Store['rows'][0]>(sql`SELECT id::INTEGER AS id, name FROM ${upserts.rows}`);
        const gone = await engine.all<{ id: number }>(sql`SELECT id::INTEGER AS id FROM ${deletes.rows}`);
        const kept = store.rows.filter(({ id }) => ![...written, ...gone].some((row) => row.id === id));
        const rows = [...kept, ...written].sort((a, b) => a.id - b.id);
        const next: Store = { revision: store.revision + 1, applied: [...store.applied, changeSetId], rows };
        await writeFile(options.file, JSON.stringify(next));
        return 'applied';
      },
    },
  };
}
