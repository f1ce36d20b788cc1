import fc from 'fast-check';
import { withEngine } from '../../src/sql/engine';
import { id, sql } from '../../src/sql/sql';
import { typeSql } from '../../src/sql/types';
import { typeName } from '../../src/model/data-type';
import { safeMessageOf } from '../../src/model/errors';
import { writeParquetFile } from '../../src/storage/files';
import { folderWith } from '../support/folder';

test('any text stays text, as a value and as a name', () =>
  withEngine({}, async (engine) => {
    const text = fc.string({ unit: fc.constantFrom("'", '"', '\\', ';', '--', '$1', '?', ' ', 'a', '🙂', '\n') });
    await fc.assert(
      fc.asyncProperty(text, async (value) => {
        const row = await engine.one(sql`SELECT ${`${value}\0`} AS ${id(`n${value}`)}`);
        expect(row).toEqual({ [`n${value}`]: `${value}\0` });
      }),
      { seed: 1, numRuns: 50 },
    );
  }));

test('a negative number after a minus is no comment', () =>
  withEngine({}, async (engine) => expect(await engine.one(sql`SELECT 1-${-2} AS n`)).toEqual({ n: 3 })));

test('types survive the trip through DuckDB', () =>
  withEngine({}, async (engine) => {
    const [{ type }] = await engine.describe(sql`(SELECT {'a b': [1::UINTEGER], m: MAP {'k': 1.50}, t: now()} AS v)`);
    expect(typeName(type)).toBe('struct<a b:array<uint>,m:map<string,decimal(3,2)>,t:timestamptz>');
    expect(await engine.describe(sql`(SELECT NULL::${typeSql(type)} AS v)`)).toEqual([{ name: 'v', type }]);
  }));

test('a folder named like a glob or a partition is only a folder', () =>
  withEngine({}, async (engine) => {
    const { rows } = await writeParquetFile(engine, sql`SELECT 1 AS a`, `${folderWith()}/[x]*/b=2/f.parquet`);
    expect(await engine.all(sql`FROM ${rows}`)).toEqual([{ a: 1 }]);
  }));

test('cancellation interrupts a query that would run for hours', async () => {
  const endless = sql`SELECT sum(hash(i)) FROM range(10000000000000) t(i)`;
  const signal = AbortSignal.timeout(50);
  await expect(withEngine({ signal }, (engine) => engine.run(endless))).rejects.toHaveProperty('name', 'TimeoutError');
});

test("an engine error's safe message quotes no value", async () => {
  const error = await withEngine({}, (engine) => engine.run(sql`SELECT ${'s3cret'}::INT`)).catch((thrown) => thrown);
  expect(error.message).toContain('s3cret');
  expect(safeMessageOf(error)).toBe('Conversion Error: Could not convert string …');
});
