name: customers
source: data/customers-2025-03-01.csv
key: [customer_id]
checks: checks.yaml
references:
  regions: data/regions.csv
overwrite: [last_seen]
sensitive: [email]
schedule: { cron: '0 4 * * *', timezone: Europe/Berlin }
