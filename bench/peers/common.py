"""What every peer is told: the columns' types, so that none has to guess them, and its further arguments."""
import json
import resource
import sys

TYPES = json.loads(sys.argv[1])
ARGUMENTS = sys.argv[2:]
OFFLINE = {"autoinstall_known_extensions": False}


def read_csv(path):
    return f"read_csv('{path}', auto_detect = false, header = true, columns = {TYPES})"


def finish(answer=None):
    print(json.dumps(answer))
    print(f"\npeak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss}", file=sys.stderr)
