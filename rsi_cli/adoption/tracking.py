"""Having a worker compare the ledger with a project's remote, and waiting for it."""

import time

from rsi_cli import output
from rsi_cli.api.client import Client

_PATIENCE_SECONDS = 15


def catch_up(client: Client, project: str, *, merges: bool) -> bool:
    """Only a fetch can tell whether a push has arrived, or has been merged. Says whether there was any to ask about."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    request = {"project": project, "merges": merges, "handoff": client.handoff()}
    looks = client.post("/adoptions/tracking", request)["steps"]
    for look in looks:
        path = f"/runs/{look['run']}/steps/{look['step']}"
        while (state := client.get(path)["state"]) in ("ready", "running") and time.monotonic() < deadline:
            client.pause(0.1)
        if state != "done":
            output.progress(
                f"note: could not find out from the remote what became of adoption {look['adoption']}"
            )
    return bool(looks)
