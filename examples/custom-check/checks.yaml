- check: email-domain-check
  check-id: example-addresses
  column: email
  suffix: .example

- check: value-share-check
  check-id: gold-is-rare
  column: tier
  value: gold
  max-ratio: 0.5
