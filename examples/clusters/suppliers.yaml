# Published clusters, as a mastering tool exports them: one row for each source record.
name: suppliers
source: published-2025-03-08.csv
key: [record_id]
cluster: { id: persistentid_source, name: cluster_name }
