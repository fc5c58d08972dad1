"""Waiting for a run that only looks at a set-up, as `rsi doctor` and `rsi init` do."""

import time

from rsi_cli.api.client import Client
from rsi_core.errors import RsiError
from rsi_core.wire.views import RunView

_WORKER_SECONDS = 30


def await_diagnostic(client: Client, run: RunView) -> RunView:
    """The run once it has ended well. However the waiting ends, the run does not go on."""
    deadline, path = time.monotonic() + _WORKER_SECONDS, f"/runs/{run['run']}"
    try:
        while (run := client.get(path))["state"] != "done":
            if run["state"] == "queued" and time.monotonic() > deadline:
                fix = "See `rsi cluster logs worker`." if client.local else "Ask the cluster's admin."
                raise RsiError(f"After {_WORKER_SECONDS} s the check is still {run['waiting']}. {fix}")
            client.pause(0.2)
    finally:
        client.post(f"{path}/stop", repeatable=True)
    if run["reason"]:
        raise RsiError(run["reason"]["message"])
    return run
