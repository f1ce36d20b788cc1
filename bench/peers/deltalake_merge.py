"""SCD2 as one merge. Polars finds the changes, and the predicate names the partition of the current rows."""
from datetime import datetime, timezone

import polars as pl
from common import ARGUMENTS, TYPES, finish
from deltalake import DeltaTable

POLARS_TYPES = {
    "BIGINT": pl.Int64,
    "INTEGER": pl.Int32,
    "VARCHAR": pl.String,
    "DECIMAL(12,2)": pl.Decimal(12, 2),
    "DOUBLE": pl.Float64,
    "DATE": pl.Date,
    "TIMESTAMP": pl.Datetime("us"),
    "BOOLEAN": pl.Boolean,
}
now = pl.lit(datetime.now(timezone.utc))
OPENED = {"valid_from": now, "valid_to": pl.lit(None, pl.Datetime("us", "UTC")), "is_current": True}
export = pl.scan_csv(ARGUMENTS[0], schema={name: POLARS_TYPES[type] for name, type in TYPES.items()})

if DeltaTable.is_deltatable("store"):
    current = pl.scan_delta("store").filter("is_current").select(list(TYPES))
    differs = pl.any_horizontal(pl.col(name).ne_missing(pl.col(f"{name}_was")) for name in TYPES)
    pairs = export.join(current, on="id", how="full", suffix="_was").filter(differs)
    changes = pairs.select(*TYPES, closes="id_was").collect(engine="streaming")
    # A changed row comes twice: with the key that it closes, and without, so that it is inserted.
    closing = changes.filter(pl.col("closes").is_not_null())
    opening = changes.filter(pl.col("id").is_not_null()).with_columns(closes=pl.lit(None, pl.Int64))
    source = pl.concat([closing, opening]).with_columns(**OPENED)
    (
        DeltaTable("store")
        .merge(source, "t.is_current = true AND t.id = s.closes", source_alias="s", target_alias="t", streamed_exec=False)
        .when_matched_update({"valid_to": "s.valid_from", "is_current": "false"})
        .when_not_matched_insert_all(except_cols=["closes"])
        .execute()
    )
else:
    export.with_columns(**OPENED).collect().write_delta("store", delta_write_options={"partition_by": ["is_current"]})
finish()
