import { jobWith } from '../support/direct-run';
import { KINDS } from './kinds';
import { streamOf } from './manual';
import { replay, rowVersions, values, whole } from './rows';
import { complaints, feedOf, named, query, stream } from './spark';
import { hasVectors } from './vectors';

afterEach(() => expect(complaints()).toEqual([]));

describe.each(Object.entries(KINDS))('a table %s', (_, kind) => {
  const { settings, write, names, current, later = [], history, schemaSince = 0, marked = [] } = kind;
  const versions = [];
  let table;
  beforeAll(async () => {
    const job = jobWith(settings);
    await write(job);
    table = job.table;
    for (const version of current.keys()) {
      expect([version, await hasVectors(table, version)]).toEqual([version, marked.includes(version)]);
      versions.push(await query(`SELECT * FROM ${named(table)} VERSION AS OF ${version}`));
    }
  });

  test('has its history, and the rows of each version by time travel and by its own columns', async () => {
    const rows = await query(`SELECT * FROM ${named(table)}`);
    expect(rowVersions(rows)).toEqual(history);
    if (names) expect(Object.keys(rows[0]).slice(0, names.length)).toEqual(names);
    expect(versions.map((all) => values(all.filter((row) => row._is_current)))).toEqual(current);
    const at = (version) => rows.filter((row) => row._from_version <= version && (row._to_version ?? 1e9) > version);
    expect(current.map((_, version) => values(at(version)))).toEqual(current.map((each, at) => later[at] ?? each));
  });

  test('is counted rightly from its log', async () => {
    expect(await query(`SELECT count(*) AS n FROM ${named(table)}`)).toEqual([{ n: String(history.length) }]);
  });

  test('has a change feed that leads to every version', async () => {
    const first = schemaSince && schemaSince + 1;
    const changes = await feedOf(table, first);
    for (let version = first; version < versions.length; version++) {
      const own = changes.filter((change) => Number(change._commit_version) === version);
      expect(replay(own, versions[version - 1])).toEqual(versions[version].map(whole).sort());
    }
    const streamed = await stream(`${streamOf(table).replace('.load', `.option("startingVersion", ${first}).load`)}`);
    expect(replay(streamed, versions[first - 1])).toEqual(versions.at(-1).map(whole).sort());
  });
});
