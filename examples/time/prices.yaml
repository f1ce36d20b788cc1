name: prices
source: prices-2025-03-01.csv
key: [item]
as-of-from: name
out-of-order: accept
