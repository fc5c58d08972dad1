"""Having a worker compare the ledger with a project's remote, and waiting for it."""

import time

from rsi_cli import output
from rsi_cli.api.client import Client

_TIMEOUT_SECONDS = 15


def catch_up(client: Client, project: str, *, merges: bool) -> bool:
    """Have a worker fetch the remote, to see whether pushes arrived or were merged. False if none was in doubt."""
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    request = {"project": project, "merges": merges, "handoff": client.handoff()}
    checks = client.post("/adoptions/tracking", request)["steps"]
    for check in checks:
        path = f"/runs/{check['run']}/steps/{check['step']}"
        while (state := client.get(path)["state"]) in ("ready", "running") and time.monotonic() < deadline:
            client.pause(0.1)
        if state != "done":
            output.progress(
                f"note: could not find out from the remote what became of adoption {check['adoption']}"
            )
    return bool(checks)
