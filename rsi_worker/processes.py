"""Running a program under the guard."""

import json
import os
import selectors
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rsi_core.limits import MIB
from rsi_core.text import plain
from rsi_worker import guard
from rsi_worker.lease import Interrupted, Lease

_POLL_SECONDS = 0.1


class Kill(Exception):
    """Raised by whatever reads a program's output, to end the program. The message is the reason."""


@dataclass(frozen=True)
class Program:
    argv: Sequence[str]
    env: Mapping[str, str]
    cwd: Path
    # Closed once it is read: pi waits for the end of its input.
    stdin: bytes = b""


class Capture:
    """The start and the end of an output of any length."""

    def __init__(self, size: int = MIB // 4) -> None:
        self._half, self._head, self._tail, self._total = size // 2, bytearray(), bytearray(), 0

    def __call__(self, piece: bytes) -> None:
        self._total += len(piece)
        room = self._half - len(self._head)
        self._head += piece[:room]
        self._tail += piece[room:]
        del self._tail[: -self._half]

    @property
    def data(self) -> bytes:
        missing = self._total - len(self._head) - len(self._tail)
        mark = f"\n[… {missing:,} bytes left out …]\n".encode() if missing else b""
        return bytes(self._head + mark + self._tail)

    @property
    def text(self) -> str:
        return plain(self.data.decode(errors="replace"))


@dataclass(frozen=True)
class Ended:
    # Exactly one is set: the program's exit code, or why it was killed.
    exit_code: int | None
    killed: str | None = None
    timed_out: bool = False


def run(
    program: Program,
    lease: Lease,
    timeout: float,
    stdout: Callable[[bytes], None],
    stderr: Callable[[bytes], None] | None = None,
    *,
    adopt_orphans: bool = sys.platform == "linux",
) -> Ended:
    """Returns once the program's whole tree is dead. Without `stderr`, both outputs go to `stdout`."""
    lease.check()
    control, theirs = socket.socketpair()
    with control, theirs, tempfile.TemporaryFile() as stdin:
        stdin.write(program.stdin)
        stdin.seek(0)
        with subprocess.Popen(
            [sys.executable, "-P", guard.__file__, str(theirs.fileno())],
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if stderr else subprocess.STDOUT,
            pass_fds=[theirs.fileno()],
            # What the guard's own interpreter needs, and none of the worker's secrets.
            env={
                name: value
                for name, value in os.environ.items()
                if name.startswith(("PYTHON", "LC_", "LANG"))
            },
            start_new_session=True,
        ) as process:
            theirs.close()
            spec = {"argv": program.argv, "env": dict(program.env), "cwd": str(program.cwd)}
            try:
                _send(control, spec | {"deadline": lease.deadline, "adopt_orphans": adopt_orphans})
                cut_short = _follow(process, control, lease, timeout, [stdout, stderr])
            finally:
                with suppress(OSError):
                    control.shutdown(socket.SHUT_WR)
        with suppress(ConnectionError):
            if control.recv(64) == guard.EXPIRED:
                raise Interrupted
    return cut_short or Ended(process.returncode)


def _send(control: socket.socket, message: object) -> None:
    with suppress(ConnectionError):
        control.sendall(json.dumps(message).encode() + b"\n")


def _follow(
    process: subprocess.Popen[bytes],
    control: socket.socket,
    lease: Lease,
    timeout: float,
    readers: Sequence[Callable[[bytes], None] | None],
) -> Ended | None:
    started, deadline = lease.worked, lease.deadline
    with selectors.DefaultSelector() as selector:
        for pipe, reader in zip((process.stdout, process.stderr), readers, strict=True):
            if pipe:
                selector.register(pipe, selectors.EVENT_READ, reader)
        # The guard holds the pipes too, so they close only when it has killed the tree.
        while selector.get_map():
            lease.check()
            if lease.worked - started > timeout:
                return Ended(
                    None, f"it was killed after {timeout:g} s, the limit for one step", timed_out=True
                )
            if deadline != lease.deadline:
                _send(control, deadline := lease.deadline)
            ready = selector.select(_POLL_SECONDS)
            if not ready and process.poll() is not None:
                break
            for key, _ in ready:
                if not (piece := os.read(key.fd, 65536)):
                    selector.unregister(key.fileobj)
                    continue
                try:
                    key.data(piece)
                except Kill as reason:
                    return Ended(None, str(reason))
    return None
