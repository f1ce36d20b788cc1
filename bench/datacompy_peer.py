"""DataComPy on Polars, with its report, as its users run it."""
import json
import resource
import sys

import polars as pl
from datacompy import PolarsCompare

read = pl.read_csv if sys.argv[1].endswith(".csv") else pl.read_parquet
comparison = PolarsCompare(read(sys.argv[1]), read(sys.argv[2]), join_columns="id")
comparison.report()
print(json.dumps({
    "inserted": len(comparison.df2_unq_rows),
    "updated": len(comparison.intersect_rows) - int(comparison.count_matching_rows()),
    "deleted": len(comparison.df1_unq_rows),
}))
print(f"\npeak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss}", file=sys.stderr)
