import { listen } from '../../worker/runtime/service/http';
import { webhook } from '../../worker/runtime/service/webhook';

test('the webhook takes a body that comes in chunks, up to its limit', async () => {
  const notify = jest.fn(async () => ({ workflowId: 'w' }));
  const jobs = new Map([['t', { job: async () => ({ name: 't' }), notify }]]);
  const { url, close } = await listen({ host: '127.0.0.1', port: 0 }, webhook('secret', jobs));
  async function post(exportId) {
    const body = new Blob([JSON.stringify({ exportId })]).stream();
    const headers = { authorization: 'Bearer secret' };
    return (await fetch(`${url}/jobs/t/exports`, { method: 'POST', headers, body, duplex: 'half' })).status;
  }
  try {
    expect([await post('night'), await post('x'.repeat(9000))]).toEqual([202, 413]);
    expect(notify.mock.calls).toEqual([[expect.objectContaining({ exportId: 'night' })]]);
  } finally {
    close();
  }
});
