// A host writes `export * from 'temporal-reconcile/workflows'`, so every name here starts with "reconcile".
export { reconcileActivities } from './activities';
export { reconcileBackfill } from './backfill';
export { reconcileDataset, reconcileVacuum } from './dataset';
export { reconcileExport } from './export';
export { reconcileCheck, reconcileCompare } from './inspect';
export { reconcileRun } from './run';
