name: order-lines
source: 2025-03-02/order-lines.csv
key: [order_id, line]
references:
  orders: { job: orders.yaml }
  control: 2025-03-02/control.csv
checks:
  - { check: reference-check, check-id: known-order, columns: [order_id], reference-dataset: orders }
  - check: sum-check
    check-id: adds-up
    column: amount
    by: [order_id]
    reference-dataset: orders
    reference-total: total
  - { check: control-total-check, check-id: whole, reference-dataset: control, count: lines, sums: { amount: amount } }
