"""One log file of bounded size for each process."""

import os
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from rsi_cli.cluster import paths

MAX_BYTES = 2 * 2**20


class Log:
    """Processes append to the file themselves, so the supervisor's death cannot block or end them."""

    def __init__(self, name: str) -> None:
        self.path: Path = paths.subfolder("logs") / f"{name}.log"
        self._latest_start = 0

    def open(self) -> BinaryIO:
        """Open the file for a process that is about to start."""
        file = open(self.path, "ab", opener=paths.private)  # noqa: SIM115
        self._latest_start = file.tell()
        return file

    def tail(self, lines: int) -> list[str]:
        """The last lines, from no earlier than the last `open`."""
        try:
            written = self.path.read_bytes()[self._latest_start :]
        except FileNotFoundError:
            return []
        return [line.decode(errors="replace") for line in written.splitlines()[-lines:]]

    def trim(self) -> None:
        """Keep the newer half of a log that has outgrown its bound."""
        with suppress(OSError):
            if self.path.stat().st_size <= MAX_BYTES:
                return
            with self.path.open("a+b") as file:
                file.seek(-MAX_BYTES // 2, os.SEEK_END)
                kept = file.read(MAX_BYTES // 2).partition(b"\n")[2]
                file.truncate(0)
                file.write(kept)
            self._latest_start = 0
