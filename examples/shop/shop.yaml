group: shop
jobs: [customers.yaml, orders.yaml, order-lines.yaml]
as-of-from: name
