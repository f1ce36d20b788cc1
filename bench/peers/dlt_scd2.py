"""dlt's scd2 on its fast path: Arrow batches, which it loads as Parquet without looking at each row."""
import os

from common import ARGUMENTS, OFFLINE, TYPES, finish, read_csv

os.environ.update(RUNTIME__DLTHUB_TELEMETRY="false", DLT_DATA_DIR=os.path.abspath("dlt"))
import dlt
import duckdb

# For Arrow, dlt needs a column with each row's hash. DuckDB makes it as it reads.
COLUMNS = ", ".join(f'"{name}"' for name in TYPES)


@dlt.resource(write_disposition={"disposition": "merge", "strategy": "scd2", "row_version_column_name": "row_hash"})
def history():
    reader = duckdb.connect(config=OFFLINE)
    rows = reader.sql(f"SELECT *, hash({COLUMNS})::VARCHAR AS row_hash FROM {read_csv(ARGUMENTS[0])}")
    yield from rows.to_arrow_reader(500_000)


store = dlt.destinations.duckdb(duckdb.connect("store.duckdb", config=OFFLINE))
dlt.pipeline("bench", destination=store, dataset_name="main").run(history(), loader_file_format="parquet")
finish()
