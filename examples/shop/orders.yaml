name: orders
source: 2025-03-02/orders.csv
key: [order_id]
references:
  customers: { job: customers.yaml }
checks:
  - { check: reference-check, check-id: known-customer, columns: [customer_id], reference-dataset: customers }
