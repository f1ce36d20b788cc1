import { readRows } from '../../src/index';
import { hostOf } from '../support/host';
import { csv, until } from '../support/temporal';

// The slower cases are in test/interop/composing.test.ts.
const positive = { check: 'numeric-min-check', 'check-id': 'positive', columns: ['id'], 'min-value': 0 };
const { notes, jobOf, workflows } = hostOf({
  phases: { checks: [positive, { check: 'row-count-min-check', 'check-id': 'some', 'min-count': 2 }] },
  ended: {},
  held: { guards: { 'max-deleted': 1 } },
});

describe('reconcileWith', () => {
  test('gives the counts and the rows of each phase, and nothing for a repeat', async () => {
    const job = await jobOf('phases');
    const content = 'id,v\n2,a\n-1,b\n1,c\n';
    const result = await job.scripted('phases', content, { exportId: 'e', asOf: '2025-01-01' });
    expect(result).toMatchObject({ status: 'committed', version: 0, changes: { inserted: 2 } });
    expect(await job.scripted('phases', content, { exportId: 'e' })).toMatchObject({ status: 'duplicate' });
    expect(notes).toMatchObject([
      { loaded: 3, ids: [-1, 1, 2] },
      { rows: { accepted: 2, quarantined: 1 }, reasons: [], ids: [-1] },
      { changes: { inserted: 2 }, holdReasons: [], ids: [1, 2] },
    ]);
    expect((await readRows(notes[2].changeSet, { where: "v = 'c'" })).numRows).toBe(1);
    await expect(readRows(notes[0].staged)).rejects.toThrow('has ended');

    expect(await job.scripted('phases', csv(1))).toMatchObject({ status: 'rejected', version: null });
    expect(notes.slice(3)).toMatchObject([{ loaded: 1 }, { reasons: [expect.stringContaining('"some"')], ids: [1] }]);
  });

  test('commits nothing and frees the job, if the callback vetoes, returns or throws', async () => {
    const job = await jobOf('ended');
    expect(await job.scripted('veto', csv(1))).toMatchObject({ status: 'rejected', reasons: ['No'] });
    expect((await job.scripted('leave', csv(1))).reasons).toEqual([expect.stringContaining('did not commit')]);
    await expect(job.scripted('throws', csv(1))).rejects.toMatchObject({ cause: { message: 'Own fault' } });
    expect(await job.run()).toMatchObject({ status: 'committed', version: 0 });
  });

  test('is held by the guards, and can be found by its status', async () => {
    const job = await jobOf('held');
    await job.night(csv(5), { asOf: '2025-01-01' });
    const waiting = await job.begin('review', csv(1), { asOf: '2025-01-02' });
    const query = "ReconcileStatus = 'awaiting-approval' AND ReconcileAsOf > '2025-01-01T12:00:00Z'";
    await until(async () => (await workflows().count(query)).count === 1);
    await until(async () => (await job.status()).runs[0]?.state === 'held');
    await job.approve({ by: 'ops' });
    expect(await waiting.result()).toMatchObject({ version: 1, changes: { deleted: 4 }, decision: { by: 'ops' } });
    expect(notes).toMatchObject([{ holdReasons: [expect.stringContaining('max-deleted')] }]);

    await job.night(csv(5), { asOf: '2025-01-03' });
    const unsure = await job.begin('changesMind', csv(1), { asOf: '2025-01-04' });
    await until(async () => (await job.status()).runs[0]?.state === 'held');
    await unsure.signal('stop');
    expect(await unsure.result()).toMatchObject({ status: 'rejected', reasons: expect.arrayContaining(['Too late']) });
  });
});
