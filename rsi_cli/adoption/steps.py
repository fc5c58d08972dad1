"""Waiting for the steps of the gate."""

import time

from rsi_cli import output
from rsi_cli.api.client import Client
from rsi_core.errors import RsiError
from rsi_core.wire.views import GateStep

_POLL_SECONDS = 0.1
_SLOW_SECONDS = 10


def wait(client: Client, run: str, name: str) -> GateStep:
    """Wait for a step on the adoption queue, and raise its error if it has one."""
    slow_at = time.monotonic() + _SLOW_SECONDS
    while True:
        step: GateStep = client.get(f"/runs/{run}/steps/{name}")
        if error := step["error"]:
            raise RsiError.from_code(error["code"], error["message"])
        if step["state"] == "done":
            return step
        if time.monotonic() > slow_at or (step["waiting"] and slow_at < float("inf")):
            awaited = "the load check" if step["review"] else "a worker"
            output.progress(f"The gate is {step['waiting'] or f'waiting for {awaited}'}.")
            slow_at = float("inf")
        client.pause(_POLL_SECONDS if slow_at < float("inf") else 1)
