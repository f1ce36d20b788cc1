"""`dbt snapshot` over the CSV file as an external source. It has no time of change, so the strategy is `check`."""
# dbt imports every module whose name begins with dbt_ as a plugin, so under such a name this would run twice.
import json
import os
import sys
from pathlib import Path

from common import ARGUMENTS, OFFLINE, finish, read_csv

os.environ["DO_NOT_TRACK"] = "1"
from dbt.cli.main import dbtRunner

SOURCE = {"name": "accounts", "meta": {"external_location": read_csv("tonight.csv"), "formatter": "template"}}
CONFIG = {"unique_key": "id", "strategy": "check", "check_cols": "all", "hard_deletes": "invalidate"}
OUTPUT = {"type": "duckdb", "path": "store.duckdb", "settings": OFFLINE}
PROJECT = {
    "dbt_project.yml": {"name": "bench", "profile": "bench", "flags": {"send_anonymous_usage_stats": False}},
    "profiles.yml": {"bench": {"target": "local", "outputs": {"local": OUTPUT}}},
    "snapshots/history.yml": {
        "sources": [{"name": "exports", "tables": [SOURCE]}],
        "snapshots": [{"name": "history", "relation": "source('exports', 'accounts')", "config": CONFIG}],
    },
}

# The project is the same on each night, so dbt can use what it parsed on the first.
if not Path("snapshots").exists():
    Path("snapshots").mkdir()
    for name, content in PROJECT.items():
        Path(name).write_text(json.dumps(content))
Path("tonight.csv").unlink(missing_ok=True)
Path("tonight.csv").symlink_to(ARGUMENTS[0])

COMMAND = "snapshot --profiles-dir . --no-version-check --log-level none --log-level-file debug"
if not dbtRunner().invoke(COMMAND.split()).success:
    sys.exit(Path("logs/dbt.log").read_text()[-4000:])
finish()
