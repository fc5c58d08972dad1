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

# What the guard tells the worker: that it gave up on it, or that someone else killed the program.
EXPIRED, SIGNALLED = b"expired", b"signalled"
_PR_SET_CHILD_SUBREAPER = 36
_SETTLE_SECONDS = 0.1


def _kill_adopted(child: subprocess.Popen[bytes]) -> None:
    """Orphans come to this process, so it knows when none is left. A sandbox takes its own along."""
    with suppress(PermissionError):
        child.kill()
        child.wait()
    give_up = time.monotonic() + _SETTLE_SECONDS
    try:
        while time.monotonic() < give_up:
            if os.waitpid(-1, os.WNOHANG) == (0, 0):
                time.sleep(0.001)
    except ChildProcessError:
        return
    # Imported only now, since that takes longer than most programs run.
    from rsi_worker.tree import Tree

    Tree(mark=None).kill()


def _reap_adopted(child: subprocess.Popen[bytes]) -> None:
    """Until then, orphans that have ended would count as processes."""
    if sys.platform == "linux":
        while (
            ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        ) and ended.si_pid != child.pid:
            os.waitpid(ended.si_pid, 0)


def main() -> int:
    control = socket.socket(fileno=int(sys.argv[1]))
    received = b""
    while b"\n" not in received:
        if not (piece := control.recv(65536)):
            return 1
        received += piece
    first, received = received.split(b"\n", 1)
    spec = json.loads(first)
    deadline, environment, tree = spec["deadline"], spec["env"], None
    if not (spec["adopt_orphans"] and ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0):
        from rsi_worker.tree import MARK, Tree

        environment[MARK] = os.urandom(12).hex()
        tree = Tree(environment[MARK])

    if time.monotonic() > deadline:
        control.sendall(EXPIRED)
        return 1

    signals, notify = socket.socketpair()
    notify.setblocking(False)
    signal.set_wakeup_fd(notify.fileno(), warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    try:
        child = subprocess.Popen(
            spec["argv"], env=environment, cwd=spec["cwd"], pass_fds=spec["inherits"], start_new_session=True
        )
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
            if tree:
                tree.watch()
            else:
                _reap_adopted(child)
        else:
            if child.returncode < 0:
                control.sendall(SIGNALLED)
    finally:
        if tree:
            tree.kill()
        else:
            _kill_adopted(child)
    code = child.wait()
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main())
