"""A digest of the export's rows, or of a peer's current rows with the changes that its history shows. It is not timed."""
import duckdb
from common import ARGUMENTS, OFFLINE, TYPES, finish, read_csv

VALID = {
    "snapshot_dbt": ("dbt_valid_from", "dbt_valid_to"),
    "dlt_scd2": ("_dlt_valid_from", "_dlt_valid_to"),
    "deltalake_merge": ("valid_from", "valid_to"),
}
peer = ARGUMENTS[0]
typed = ", ".join(f'"{name}"::{type}' for name, type in TYPES.items())
DIGEST = f"SELECT count(*) AS rows, sum(hash({typed}))::VARCHAR AS digest"
database = duckdb.connect("store.duckdb" if peer in ("snapshot_dbt", "dlt_scd2") else ":memory:", config=OFFLINE)
database.execute("SET TimeZone = 'UTC'")


def answer(query):
    result = database.execute(query)
    return dict(zip([column[0] for column in result.description], result.fetchall()[0]))


if peer == "deltalake_merge":
    from deltalake import DeltaTable

    database.execute(f"CREATE VIEW history AS FROM read_parquet({DeltaTable('store').file_uris()})")
if peer == "export":
    finish(answer(f"{DIGEST} FROM {read_csv(ARGUMENTS[1])}"))
else:
    start, end = VALID[peer]
    changes = f"""
        SELECT count_if(closed.id IS NULL) AS inserted, count_if(closed.id = opened.id) AS updated,
            count_if(opened.id IS NULL) AS deleted
        FROM (FROM history WHERE {end} IS NOT NULL) closed
        FULL JOIN (FROM history WHERE {start} > (SELECT min({start}) FROM history)) opened ON closed.id = opened.id"""
    finish(answer(f"{DIGEST} FROM history WHERE {end} IS NULL") | answer(changes))
