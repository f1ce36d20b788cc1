import { jobWith } from '../support/direct-run';

const LINES = 'id,no,amount\n1,10,0.1\n2,10,0.2\n3,11,5\n';
const SUM = { check: 'sum-check', column: 'amount', by: ['no'], 'reference-total': 'total' };
const CONTROL = { check: 'control-total-check', count: 'rows', sums: { amount: 'total' } };

test.each([
  [SUM, 'no,total\n10,0.3\n11,5\n12,0\n', true],
  [SUM, 'no,total\n10,0.31\n11,5\n', false],
  [{ ...SUM, tolerance: 0.01 }, 'no,total\n10,0.31\n11,5\n', true],
  [SUM, 'no,total\n10,0.3\n11,5\n12,1\n', false],
  [{ ...SUM, 'only-present': true }, 'no,total\n10,0.3\n11,5\n12,1\n', true],
  [SUM, 'no,total\n10,0.3\n11,5\n12,NaN\n', false],
  [CONTROL, 'rows,total\n3,5.3\n', true],
  [CONTROL, 'rows,total\n4,5.3\n', false],
  [CONTROL, 'rows,total\n3,5.31\n', false],
  [CONTROL, 'rows,total\n3,5.3\n3,5.3\n', false],
])('%j against %j passes: %s', async (check, reference, passed) => {
  const checks = [{ ...check, 'check-id': 'c', 'reference-dataset': 'r' }];
  const source = { path: 'in.csv', types: { amount: 'double' } };
  const job = jobWith({ source, checks, references: { r: 'r.csv' }, partitions: 2 }, { 'r.csv': reference });
  expect((await job.run(LINES, { dryRun: true })).checks).toEqual([{ id: 'c', severity: 'critical', passed }]);
});
