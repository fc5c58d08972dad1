"""rsi, killed at a file operation: the first after its project has changed $KILL_AT times."""

import os
import signal
import sys
from pathlib import Path

from rsi_cli.main import main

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


sys.addaudithook(audit)
main()
