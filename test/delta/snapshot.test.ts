import { readFileSync, renameSync, rmSync, truncateSync } from 'node:fs';
import { writeCheckpoint } from '../../src/delta/checkpoint';
import { assertWritable } from '../../src/delta/features';
import { commitLocation, listCommits, logLocation, logName } from '../../src/delta/log';
import { advanceSnapshot, readSnapshot } from '../../src/delta/snapshot';
import { withEngine } from '../../src/sql/engine';
import { sql } from '../../src/sql/sql';
import { creation, field, handmadeTable, jsonLines } from '../support/delta';
import { folderWith, writeFiles } from '../support/folder';

const add = (path, extra) => ({
  add: { path, partitionValues: {}, size: 1, modificationTime: 0, dataChange: false, ...extra },
});
const remove = (path, extra) => ({ remove: { path, dataChange: false, ...extra } });
const vector = (name) => ({
  deletionVector: { storageType: 'u', pathOrInlineDv: name, sizeInBytes: 1, cardinality: 1 },
});
const CREATION = creation([field('id', 'long')]);
const UUID = '80a083e8-7026-4e79-81be-64bd76c43a11';
const pathsAt = async (engine, table, version) =>
  (await readSnapshot(engine, table, version)).files.map(({ path }) => path).sort();
const night = (n) => [add(`f${n}`, { tags: { n: `${n}` }, stats: '{}' }), { txn: { appId: `run${n}`, version: n } }];

/** Versions 0 to 3. Each adds a file, and version 2 removes the first. */
function withTable(work) {
  return () =>
    withEngine({}, (engine) => {
      const { table, commit } = handmadeTable(engine);
      commit(...CREATION, ...night(0));
      commit(...night(1));
      commit(remove('f0'), ...night(2));
      commit(...night(3));
      const checkpoint = async (version) => {
        await writeCheckpoint(engine, await readSnapshot(engine, table, version));
        return logLocation(table, logName(version, 'checkpoint.parquet'));
      };
      const drop = (...versions) => versions.forEach((version) => rmSync(commitLocation(table, version)));
      return work({ engine, table, commit, checkpoint, drop });
    });
}

test(
  'reads any version, and names the range for another',
  withTable(async ({ engine, table }) => {
    expect(await pathsAt(engine, table)).toEqual(['f1', 'f2', 'f3']);
    expect(await pathsAt(engine, table, 1)).toEqual(['f0', 'f1']);
    expect((await listCommits(table)).map(({ version }) => version)).toEqual([0, 1, 2, 3]);
    for (const version of [4, -1, 0.5])
      await expect(readSnapshot(engine, table, version)).rejects.toThrow(/from 0 to 3/);
    expect(await readSnapshot(engine, folderWith())).toBeUndefined();
  }),
);

test(
  'a file is its decoded path and its deletion vector, in any order of lines',
  withTable(async ({ engine, table, commit }) => {
    commit(add('f1', vector('a')), remove('f1'), add('x%3Dy'));
    commit(remove('x=y'), remove('f1', vector('other')), add('f0'));
    const { files, tombstones } = await readSnapshot(engine, table);
    expect(files.map(({ path }) => path).sort()).toEqual(['f0', 'f1', 'f2', 'f3']);
    expect(files.find(({ path }) => path === 'f1')).toMatchObject(vector('a'));
    expect(tombstones.map(({ path }) => path)).toEqual(['f1', 'x=y', 'f1']);
  }),
);

test(
  'advancing a snapshot equals reading it',
  withTable(async ({ engine, table }) => {
    const advanced = advanceSnapshot(table, await readSnapshot(engine, table, 1), [remove('f0'), ...night(2)]);
    expect(advanced).toEqual(await readSnapshot(engine, table, 2));
  }),
);

test.each([0, 2])('a missing commit %i is an error, not a shorter table', (version) =>
  withTable(async ({ engine, table, drop }) => {
    drop(version);
    await expect(readSnapshot(engine, table)).rejects.toThrow(`version ${version} is missing`);
  })(),
);

test.each(['', '\0\0\0', '{"add":{"path":"f', 'null', '[]', '{"add":{}}'])('a commit of %j is damaged', (text) =>
  withTable(async ({ engine, table }) => {
    writeFiles(logLocation(table), { [logName(3, 'json')]: text });
    await expect(readSnapshot(engine, table)).rejects.toThrow(/0003\.json is damaged/);
  })(),
);

test(
  "Spark's checksum file shows a commit that lost lines, and a lost last commit",
  withTable(async ({ engine, table, drop }) => {
    writeFiles(logLocation(table), { [logName(3, 'crc')]: '{"tableSizeBytes":3,"numFiles":3}' });
    expect(await pathsAt(engine, table)).toEqual(['f1', 'f2', 'f3']);
    writeFiles(logLocation(table), { [logName(3, 'json')]: '{"commitInfo":{}}' });
    await expect(readSnapshot(engine, table)).rejects.toThrow(/version 3 has 2 files, where 0+3.crc counts 3/);
    drop(3);
    await expect(readSnapshot(engine, table)).rejects.toThrow('version 3 is missing');
  }),
);

test(
  'a checkpoint keeps transactions, tags and tombstones, and stands in for expired commits',
  withTable(async ({ engine, table, checkpoint, drop }) => {
    const replayed = await readSnapshot(engine, table);
    await checkpoint(2);
    drop(0, 1, 2);
    expect(await readSnapshot(engine, table)).toEqual(replayed);
    expect(JSON.parse(readFileSync(logLocation(table, '_last_checkpoint'), 'utf8'))).toEqual({ version: 2, size: 8 });
    await expect(readSnapshot(engine, table, 1)).rejects.toThrow(/from 2 to 3/);
  }),
);

test.each(['{"version":1}', '{"version":99}', 'rubbish'])('a _last_checkpoint of %s does not matter', (hint) =>
  withTable(async ({ engine, table, checkpoint }) => {
    await checkpoint(2);
    writeFiles(logLocation(table), { _last_checkpoint: hint });
    expect(await pathsAt(engine, table)).toEqual(['f1', 'f2', 'f3']);
  })(),
);

test(
  'a damaged checkpoint is passed over while the commits exist',
  withTable(async ({ engine, table, checkpoint, drop }) => {
    truncateSync(await checkpoint(2), 100);
    expect(await pathsAt(engine, table)).toEqual(['f1', 'f2', 'f3']);
    drop(0);
    await expect(readSnapshot(engine, table)).rejects.toThrow(/checkpoint\.parquet is damaged/);
  }),
);

test(
  'a checkpoint in parts counts only when all are there',
  withTable(async ({ engine, table, checkpoint, drop }) => {
    const whole = await checkpoint(2);
    const part = (n) => logLocation(table, logName(2, `checkpoint.000000000${n}.0000000002.parquet`));
    await engine.run(sql`COPY (FROM read_parquet(${whole}) WHERE add IS NULL) TO ${part(1)}`);
    renameSync(whole, `${table}/whole`);
    expect(await pathsAt(engine, table)).toEqual(['f1', 'f2', 'f3']);
    await engine.run(sql`COPY (SELECT add FROM read_parquet(${`${table}/whole`}) WHERE add IS NOT NULL) TO ${part(2)}`);
    drop(0, 1, 2);
    expect(await pathsAt(engine, table)).toEqual(['f1', 'f2', 'f3']);
  }),
);

test(
  'a JSON checkpoint needs its sidecars',
  withTable(async ({ engine, table, checkpoint, drop }) => {
    const whole = await checkpoint(2);
    const actions = [{ checkpointMetadata: { version: 2 } }, ...CREATION, { sidecar: { path: 'side%20car.parquet' } }];
    writeFiles(logLocation(table), {
      [logName(2, `checkpoint.${UUID}.json`)]: jsonLines(actions),
      '_sidecars/.keep': '',
    });
    const sidecar = logLocation(table, '_sidecars', 'side car.parquet');
    await engine.run(sql`COPY (SELECT add, remove FROM read_parquet(${whole})) TO ${sidecar}`);
    rmSync(whole);
    drop(0, 1, 2);
    expect(await pathsAt(engine, table)).toEqual(['f1', 'f2', 'f3']);
    rmSync(sidecar);
    await expect(readSnapshot(engine, table)).rejects.toThrow(/side car\.parquet is damaged/);
  }),
);

const widened = (fromType, toType) => [field('id', toType, { 'delta.typeChanges': [{ fromType, toType }] })];

test.each([
  ['variantType, catalogManaged', creation([field('id', 'long')], { features: ['variantType', 'catalogManaged'] })],
  ['reader version 4', [{ protocol: { minReaderVersion: 4, minWriterVersion: 7 } }]],
  ['the type interval day', creation([field('id', 'interval day')])],
  ['from long to double', creation(widened('long', 'double'), { features: ['typeWidening'] })],
])('refuses to read by name: %s', (message, actions) =>
  withTable(async ({ engine, table, commit }) => {
    commit(...actions);
    await expect(readSnapshot(engine, table)).rejects.toThrow(message);
  })(),
);

test.each([
  ['v2Checkpoint', [field('id', 'long')], { features: ['v2Checkpoint'] }],
  ['appendOnly', [field('id', 'long')], { configuration: { 'delta.appendOnly': 'true' } }],
  ['columnMapping', [field('id', 'long')], { configuration: { 'delta.columnMapping.mode': 'name' } }],
  ['delta.constraints.positive', [field('id', 'long')], { configuration: { 'delta.constraints.positive': 'id > 0' } }],
  ['generatedColumns on "id"', [field('id', 'long', { 'delta.generationExpression': '1' })], {}],
  ['NOT NULL on "id"', [{ ...field('id', 'long'), nullable: false }], {}],
])('refuses to write by name: %s', (message, fields, options) =>
  withTable(async ({ engine, table, commit }) => {
    assertWritable(await readSnapshot(engine, table));
    commit(...creation(fields, options));
    const snapshot = await readSnapshot(engine, table);
    expect(() => assertWritable(snapshot)).toThrow(message);
  })(),
);
