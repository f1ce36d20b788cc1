import { executeChild, proxyActivities, uuid4 } from '@temporalio/workflow';
import { reconcileActivities as steps, reconcileCheck, reconcileExport } from 'temporal-reconcile/workflows';

// The plugin's workflows go into the same bundle as yours.
export * from 'temporal-reconcile/workflows';

const { exportCustomers } = proxyActivities({ startToCloseTimeout: '10m' });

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

/** Some of the steps, chained by hand: this loads an export to count its rows, and stops there. */
export async function previewExport(day) {
  const request = { job: 'customers', runId: uuid4(), source: await exportCustomers(day), dryRun: true };
  const { run, sourceParts } = await steps.prepare({ request });
  const parts = await Promise.all(sourceParts.map((part) => steps.loadSource({ run, part })));
  await steps.report({ run, outcome: { status: 'planned' } });
  return parts.reduce((rows, { counts }) => rows + counts.rows, 0);
}
