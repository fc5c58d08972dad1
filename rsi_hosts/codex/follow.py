"""Runs Codex, and prints the lines of its session file among its events. It needs only the standard library.

Codex's events omit failed patches, errors in scripts and the usage of each model call. The session file has them.

Usage: follow.py SESSIONS_FOLDER PROGRAM [ARGUMENT...]
"""

import json
import os
import select
import subprocess
import sys
from pathlib import Path
from typing import IO

_POLL_SECONDS = 0.05
_PIECE_BYTES = 1 << 20
_ENDINGS = ("turn.completed", "turn.failed")


class _Session:
    """The file of the thread that Codex has started. Each subagent has another one."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.thread = folder, ""
        self.file: IO[bytes] | None = None
        self._rest = b""

    def print_new_lines(self) -> None:
        if self.thread and not self.file:
            found = next(self.folder.rglob(f"rollout-*{self.thread}.jsonl"), None)
            self.file = found.open("rb") if found else None
        while self.file and (piece := self.file.read(_PIECE_BYTES)):
            *lines, self._rest = (self._rest + piece).split(b"\n")
            # The agent can write to this file, so no line of it may say how the run has ended.
            _print(b"".join(line + b"\n" for line in lines if _event(line).get("type") not in _ENDINGS))


def _print(lines: bytes) -> None:
    sys.stdout.buffer.write(lines)
    sys.stdout.buffer.flush()


def _event(line: bytes) -> dict[str, object]:
    try:
        event = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return event if isinstance(event, dict) else {}


def main() -> int:
    session, rest, ending = _Session(Path(sys.argv[1])), b"", b""
    program = subprocess.Popen(sys.argv[2:], stdout=subprocess.PIPE)
    assert program.stdout
    while True:
        has_ended = program.poll() is not None
        if select.select([program.stdout], [], [], _POLL_SECONDS)[0]:
            if not (piece := os.read(program.stdout.fileno(), _PIECE_BYTES)):
                break
            *lines, rest = (rest + piece).split(b"\n")
            for line in lines:
                event = _event(line)
                if event.get("type") == "thread.started":
                    session.thread = str(event.get("thread_id"))
                if event.get("type") in _ENDINGS:
                    # The reader stops at this event, so the session's last lines have to come before it.
                    ending = line + b"\n"
                else:
                    _print(line + b"\n")
        elif has_ended:
            break
        session.print_new_lines()
    code = program.wait()
    session.print_new_lines()
    if b'"turn.completed"' in ending and not session.file:
        print(f"Codex has written no session file in {session.folder}.", file=sys.stderr)
        return 1
    _print(ending)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main())
