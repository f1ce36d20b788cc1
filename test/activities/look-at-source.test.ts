import { join } from 'node:path';
import { fingerprintOf, lookAtSource } from '../../activities/look-at-source';
import { loadJob } from '../../src/jobs/load-job';
import { localStorage } from '../../src/storage/local';
import { folderWith, writeFiles } from '../support/folder';

afterEach(() => jest.restoreAllMocks());

test('an export that is finished between the listing and the look at its marker is seen whole', async () => {
  const job = { name: 't', source: 'parts', key: ['id'], 'wait-for': { marker: '_SUCCESS' } };
  const folder = folderWith({ 'job.json': job, 'parts/0.csv': 'id\n1\n' });
  const loaded = await loadJob(join(folder, 'job.json'));
  const { stat } = localStorage;
  let finished = false;
  jest.spyOn(localStorage, 'stat').mockImplementation((path) => {
    if (path.endsWith('_SUCCESS') && !finished) {
      writeFiles(folder, { 'parts/1.csv': 'id\n2\n', 'parts/_SUCCESS': '' });
      finished = true;
    }
    return stat(path);
  });

  const { lack, fingerprint } = await lookAtSource(loaded, { job: 't', wait: true });
  expect({ lack, fingerprint }).toEqual({ lack: undefined, fingerprint: await fingerprintOf(loaded) });
});
