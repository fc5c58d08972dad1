"""Keeping from the agent the secrets that `setup` was given."""

import os
from collections.abc import Iterable
from pathlib import Path

from rsi_core.errors import SetupFailed, Unavailable
from rsi_core.limits import MIB
from rsi_core.text import one_line
from rsi_worker import processes
from rsi_worker.box import Box
from rsi_worker.lease import Lease
from rsi_worker.processes import Capture

_SECONDS = 600
# Anything shorter would be found in every project.
_SHORTEST = 8


def sweep(box: Box, lease: Lease, secrets: Iterable[str]) -> None:
    """Delete the files outside the project that hold a copy, such as `~/.npmrc`. One inside it is an error."""
    wanted = [line for secret in secrets if len(line := max(secret.split("\n"), key=len)) >= _SHORTEST]
    if not wanted:
        return
    work, found = box.inside(box.work), Capture(64 * MIB)
    search = ["grep", "-rlFs", "--null", "-f", "/dev/stdin", work, box.inside(box.home), box.inside(box.tmp)]
    ended = processes.run(box.program(search, stdin="\n".join(wanted).encode()), lease, _SECONDS, found)
    if ended.exit_code not in (0, 1):
        raise Unavailable(
            f"What setup left could not be searched for its secrets: {ended.killed or found.text}"
        )
    paths = [Path(os.fsdecode(path)) for path in found.data.split(b"\0") if path]
    if kept := [str(path.relative_to(work)) for path in paths if path.is_relative_to(work)]:
        raise SetupFailed(
            f"After setup, {one_line(', '.join(kept), 300)} holds one of setupSecrets, and the agent could read it. "
            "Have setup write it under $HOME, where such files are deleted, or refer to the variable by name."
        )
    if paths:
        delete = box.program(["xargs", "-0", "rm", "-f", "--"], stdin=found.data)
        if processes.run(delete, lease, _SECONDS, Capture()).exit_code != 0:
            raise SetupFailed(f"Setup left one of setupSecrets in {paths[0]}, which cannot be deleted.")
