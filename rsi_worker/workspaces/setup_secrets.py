"""Keeping from the agent the secrets that `setup` was given."""

import os
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from rsi_core.errors import SetupFailed, Unavailable
from rsi_core.limits import MIB
from rsi_core.text import one_line
from rsi_core.text.masking import encodings
from rsi_worker.process import processes
from rsi_worker.process.processes import Capture
from rsi_worker.runtime.lease import Lease
from rsi_worker.sandbox.box import Box

_SECONDS = 600
# Anything shorter would be found in every project. A registry's password can be an ordinary word, and the user
# has not asked for the search, so it must be longer.
_SHORTEST, _SHORTEST_CREDENTIAL = 8, 16


def remove_copies(
    box: Box, lease: Lease, secrets: Iterable[str], credentials: Iterable[str], began: float
) -> None:
    """Delete the files outside the project that hold a copy, such as `~/.npmrc`.

    A copy inside it is an error, if the file was written after `setup` began.
    """
    wanted = [line for secret in secrets if len(line := max(secret.split("\n"), key=len)) >= _SHORTEST]
    wanted += [each for each in credentials if len(each) >= _SHORTEST_CREDENTIAL and "\n" not in each]
    wanted = sorted({form for value in wanted for form in (*encodings(value), quote(value, safe=""))})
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
    within = [path.relative_to(work) for path in paths if path.is_relative_to(work)]
    if kept := [str(path) for path in within if (box.work / path).lstat().st_ctime >= began]:
        raise SetupFailed(
            f"After setup, {one_line(', '.join(kept), 300)} holds one of setupSecrets or a registry's credential, "
            "and the agent could read it. Have setup write it under $HOME, where such files are deleted, or refer "
            "to the variable by name."
        )
    if outside := [path for path in paths if not path.is_relative_to(work)]:
        delete = box.program(["xargs", "-0", "rm", "-f", "--"], stdin=b"\0".join(map(os.fsencode, outside)))
        if processes.run(delete, lease, _SECONDS, Capture()).exit_code != 0:
            raise SetupFailed(f"Setup left a secret in {outside[0]}, which cannot be deleted.")
