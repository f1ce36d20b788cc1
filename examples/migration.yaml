name: migration
mode: compare
source: data/customers-2025-03-02.csv
target: data/customers-2025-03-01.csv
key: [customer_id]
compare: { ignore: [last_seen] }
accepted: accepted.csv
