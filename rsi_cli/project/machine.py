"""This machine's name in the keys of projects and checkouts."""

import os
from contextlib import suppress
from functools import cache

from rsi_cli.cluster import paths


@cache
def name() -> str:
    """The host name at the time when rsi first ran. A laptop's name can change with its network."""
    file, present = paths.home() / "machine", os.uname().nodename
    with suppress(FileExistsError), open(file, "xb", opener=paths.private) as new:
        new.write(os.fsencode(present))
    return os.fsdecode(file.read_bytes().strip()) or present
