import { versionsOf } from './temporal';

const refers = (name, column, theirs) => ({
  references: { [name]: { job: `${name}.json` } },
  checks: [
    {
      check: 'reference-check',
      'check-id': 'known',
      columns: [column],
      'reference-dataset': name,
      'reference-columns': [theirs],
    },
  ],
});

/** The files of a group of three. `more` adds to the settings of any of them. */
export function shopFiles(more = {}) {
  const files = {
    shop: { group: 'shop', jobs: ['lines.json', 'orders.json', 'customers.json'] },
    customers: {
      name: 'customers',
      source: 'customers.csv',
      key: ['id'],
      checks: [{ check: 'null-check', 'check-id': 'named', columns: ['v'] }],
    },
    orders: { name: 'orders', source: 'orders.csv', key: ['no'], ...refers('customers', 'customer', 'id') },
    lines: { name: 'lines', source: 'lines.csv', key: ['line'], ...refers('orders', 'no', 'no') },
  };
  return Object.fromEntries(Object.entries(files).map(([name, file]) => [`${name}.json`, { ...file, ...more[name] }]));
}

/** Each of the customers has one order of one line, unless `orders` names fewer. */
export function shopExport(customers, { orders = customers, folder = '.' } = {}) {
  const ids = (all) => all.map((each) => parseInt(each));
  return {
    [`${folder}/customers.csv`]: [
      'id,v',
      ...customers.map((each) => (String(each).includes(',') ? each : `${each},a`)),
    ].join('\n'),
    [`${folder}/orders.csv`]: ['no,customer', ...ids(orders).map((id) => `${id}0,${id}`)].join('\n'),
    [`${folder}/lines.csv`]: ['line,no', ...ids(orders).map((id) => `${id}00,${id}0`)].join('\n'),
  };
}

export const versionCounts = (folder) =>
  Promise.all(
    ['customers', 'orders', 'lines', 'shop'].map((name) =>
      versionsOf(folder, `${name}.json`).then(({ length }) => length),
    ),
  );
