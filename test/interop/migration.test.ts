import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { check } from '../../src';
import { reconcileClient } from '../../worker/client/client';
import { folderWith, writeFiles } from '../support/folder';
import { historyText, startService, startTemporal, until } from '../support/temporal';

test('a worker compares on each trigger, and tells of differences and of their end without a value', async () => {
  const posts = [];
  const receiver = createServer(async (request, response) => {
    posts.push(await json(request));
    response.end();
  }).listen(0, '127.0.0.1');
  await once(receiver, 'listening');
  const notifications = [{ url: `http://127.0.0.1:${receiver.address().port}/` }];
  const job = { name: 't', mode: 'compare', source: 'in.csv', target: 'old.csv', key: 'id', notifications };
  const folder = folderWith({ 'job.json': { ...job, 'recheck-after': '1s' }, 'in.csv': 'id,v\n1,a\n2,b\n' });
  const temporal = await startTemporal(folder);
  const service = await startService(folder, ['job.json', '--monitor', '0']);
  try {
    const client = await reconcileClient(temporal.client, join(folder, 'job.json'));
    // The source's file never changes, and yet no trigger is a repeat.
    async function trigger(target) {
      writeFiles(folder, { 'old.csv': target });
      const { status } = await (await client.notify()).result();
      return { status, metrics: await (await fetch(`${service.monitor}/metrics`)).text() };
    }
    expect((await trigger('id,v\n1,a\n2,b\n')).status).toBe('matched');
    const differing = await trigger('id,v\n1,a\n2,private-value\n');
    expect(differing.metrics).toContain('reconcile_column_differences{dataset="t",column="v"} 1');
    const { metrics } = await trigger('id,v\n1,a\n2,b\n');
    expect(metrics).toContain('reconcile_matched{dataset="t"} 1');
    expect(metrics).not.toContain('column="v"');

    await until(() => posts.length === 2);
    expect(posts.map(({ event }) => event)).toEqual(['differs', 'matched']);
    expect(posts[0].text).toContain('1 key differs: 1 new. Where: v 1 (1 new).');
    const history = (await historyText(temporal.client, client.address.datasetId)).join();
    expect(history).toContain('byColumn');
    expect(history + JSON.stringify(posts)).not.toContain('private-value');
    const { result } = await check(join(folder, 'warehouse/t/_runs/ledger/differences'), { checks: [] });
    expect(result.rows.total).toBe(3);
  } finally {
    await service.stop('SIGKILL');
    await temporal.stop();
    receiver.close();
  }
});
