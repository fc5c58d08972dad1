"""rsi, killed at a file operation: the first after its project has changed $KILL_AT times.

With the arguments `write FILE` it only writes the changes in that file, as a delivery does.
"""

import os
import signal
import sys
from pathlib import Path

from rsi_cli.adoption import working_tree
from rsi_cli.main import main
from rsi_cli.project import location
from rsi_core.harness.diffs import CHANGES

PROJECT = Path.cwd()
seen = []


def audit(event, args):
    writes = event in ("os.mkdir", "os.rename", "os.remove", "os.rmdir", "os.chmod")
    if (writes or (event == "open" and args[2] & os.O_CREAT)) and str(args[0]).startswith(f"{PROJECT}/"):
        state = {path: path.is_file() and path.stat().st_size for path in PROJECT.rglob("*")}
        if state not in seen:
            seen.append(state)
            if len(seen) == int(os.environ["KILL_AT"]) + 1:
                os.kill(os.getpid(), signal.Signals[os.environ.get("KILL_WITH", "SIGKILL")])


def write(file):
    changes = CHANGES.validate_json(Path(file).read_bytes())
    assert not working_tree.edited(PROJECT, changes)
    working_tree.write(location.find(), changes, {"keep": [], "modes": {}})


sys.addaudithook(audit)
if sys.argv[1] == "write":
    write(sys.argv[2])
else:
    main()
