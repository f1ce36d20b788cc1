import { executeChild, proxyActivities } from '@temporalio/workflow';
import { reconcileCheck, reconcileExport, reconcileWith } from 'temporal-reconcile/workflows';

// The plugin's workflows go into the same bundle as yours.
export * from 'temporal-reconcile/workflows';

const { exportCustomers, financeAgrees } = proxyActivities({ startToCloseTimeout: '10m' });

/** Your own workflow: it makes the export, and then has it reconciled. */
export async function nightlyExport(day) {
  const source = await exportCustomers(day);
  return executeChild(reconcileExport, { args: [{ job: 'customers', source, asOf: day }] });
}

/** Checks alone, with nothing committed. */
export async function trialExport(day) {
  const source = await exportCustomers(day);
  return executeChild(reconcileCheck, { args: [{ job: 'customers', source }] });
}

/** A step of your own before the commit: an activity reads the changes, and may veto them. */
export async function reviewedExport(day) {
  const source = await exportCustomers(day);
  return reconcileWith({ job: 'customers', source, asOf: day }, async (run) => {
    const { changeSet } = await run.diff();
    if (!(await financeAgrees(changeSet))) return run.reject('Finance said no');
    return run.commit();
  });
}
