"""The guard: a small process between a worker and each program that it runs.

It kills the program's whole tree when the program ends, when the socket to the worker closes, or when the
worker has not extended its deadline in time. So nothing outlives a lease, even if the worker is frozen or
dead. It runs as a script, to start quickly.

The socket carries one line of JSON that describes the program, then one deadline per line.
"""

import ctypes
import json
import os
import select
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import psutil

EXPIRED = b"expired"
MARK = "RSI_GUARD"
_PR_SET_CHILD_SUBREAPER = 36


class Tree:
    """Every process that descends from this one, also after its parent has died."""

    def __init__(self, adopt_orphans: bool) -> None:
        self.mark = os.urandom(12).hex()
        self._adopts = adopt_orphans and ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
        self._seen: set[psutil.Process] = set()
        # Those that have become another user's, and cannot be killed.
        self._spared: set[psutil.Process] = set()

    def watch(self) -> None:
        """Where orphans go to init, as on macOS, they have to be seen while they are still in the tree."""
        if not self._adopts:
            self._seen = set(filter(_alive, self._seen)) | set(psutil.Process().children(recursive=True))

    def kill(self) -> None:
        while members := self._members():
            for process in members:
                with suppress(psutil.NoSuchProcess):
                    try:
                        process.kill()
                    except psutil.AccessDenied:
                        self._spared.add(process)
            time.sleep(0.002)

    def _members(self) -> set[psutil.Process]:
        found = self._seen | set(psutil.Process().children(recursive=True))
        if not self._adopts:
            # An orphan that was never seen still has the mark that it inherited.
            everyone = psutil.process_iter(["environ"])
            found |= {other for other in everyone if (other.info["environ"] or {}).get(MARK) == self.mark}
        return set(filter(_alive, found)) - self._spared


def _alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def main() -> int:
    control = socket.socket(fileno=int(sys.argv[1]))
    received = b""
    while b"\n" not in received:
        if not (piece := control.recv(65536)):
            return 1
        received += piece
    first, received = received.split(b"\n", 1)
    spec = json.loads(first)
    deadline, tree = spec["deadline"], Tree(spec["adopt_orphans"])

    signals, notify = socket.socketpair()
    notify.setblocking(False)
    signal.set_wakeup_fd(notify.fileno(), warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    try:
        environment = spec["env"] | {MARK: tree.mark}
        child = subprocess.Popen(spec["argv"], env=environment, cwd=spec["cwd"], start_new_session=True)
    except OSError as error:
        print(f"{error.filename}: {error.strerror}", file=sys.stderr)
        return 127
    try:
        while child.poll() is None:
            ready = select.select([control, signals], [], [], 0.25)[0]
            if control in ready:
                if not (piece := control.recv(65536)):
                    break
                *lines, received = (received + piece).split(b"\n")
                deadline = float(lines[-1]) if lines else deadline
            if time.monotonic() > deadline or (signals in ready and signal.SIGTERM in signals.recv(4096)):
                control.sendall(EXPIRED)
                break
            tree.watch()
    finally:
        tree.kill()
    code = child.wait()
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main())
