- check: null-check
  check-id: has-email
  columns: [email]

- check: is-contained-in-check
  check-id: known-tier
  allowed-values: { tier: [bronze, silver, gold] }

- check: numeric-min-check
  check-id: not-overdrawn
  columns: [balance]
  min-value: 0
  inclusive: true
  severity: warning

- check: row-count-min-check
  check-id: enough-rows
  min-count: 5

- check: reference-check
  check-id: known-region
  columns: [region]
  reference-dataset: regions
