import { fileURLToPath } from 'node:url';
import { readRows } from 'temporal-reconcile';

export async function exportCustomers(day) {
  return fileURLToPath(new URL(`../data/customers-${day}.csv`, import.meta.url));
}

/** No customer may be deleted. */
export async function financeAgrees(changeSet) {
  const deleted = await readRows(changeSet, { where: "_etl_flag = 'D'" });
  return deleted.numRows === 0;
}
