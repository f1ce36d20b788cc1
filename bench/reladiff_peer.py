"""reladiff across two databases, with a thread for each core on each side."""
import json
import os
import resource
import sys

from reladiff import connect_to_table, diff_tables

mysql, postgres, target, *columns = sys.argv[1:]
threads = os.cpu_count()
sides = [connect_to_table(url, table, "id", thread_count=threads) for url, table in [(mysql, "accounts"), (postgres, target)]]
rows = diff_tables(*sides, extra_columns=tuple(columns), max_threadpool_size=2 * threads)
print(json.dumps({"keys": len({row[0] for _, row in rows})}))
print(f"\npeak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss}", file=sys.stderr)
