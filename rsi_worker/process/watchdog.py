"""The watchdog: a small process between a worker and each program that it runs.

It kills the program's whole tree when the program ends, when the socket to the worker closes, or when the
worker has not extended its deadline in time. So nothing outlives a lease, even if the worker is frozen or dead.

The socket carries a marshalled description of the program, then one deadline per line.

A step starts a dozen watchdogs, so this runs as a script without site-packages, and does without `subprocess`,
`socket`, `json` and the enums of `signal`, which together would triple its cost.
"""

import ctypes
import marshal
import os
import select
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from typing import Any

    from rsi_worker.process.tree import Tree
else:
    import _signal as signal

# The watchdog's reports to the worker: the deadline passed, or another process killed the program.
EXPIRED, SIGNALLED = b"expired", b"signalled"
MARK = "RSI_WATCHDOG"
_PR_SET_CHILD_SUBREAPER = 36
_SETTLE_SECONDS = 0.1


def _tree(spec: "dict[str, Any]") -> "Tree":
    """Needed only where orphans are not adopted, or some have outlived the program."""
    sys.path[:] = spec["path"]
    from rsi_worker.process.tree import Tree

    return Tree(MARK, spec["env"].get(MARK))


def _start(spec: "dict[str, Any]") -> int:
    if child := os.fork():
        return child
    try:
        os.setsid()
        # Python ignores the first two, and `nohup` or `&` the others. A program would inherit that.
        for number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
            signal.signal(number, signal.SIG_DFL)
        os.chdir(spec["cwd"])
        os.execvpe(spec["argv"][0], spec["argv"], spec["env"])
    except (OSError, ValueError) as error:
        os.write(2, os.fsencode(f"{spec['argv'][0]}: {getattr(error, 'strerror', error)}\n"))
    finally:
        os._exit(127)


def _reap(ended: dict[int, int]) -> bool:
    """Collect exit codes, also of adopted orphans. Says whether any child is left."""
    try:
        while (found := os.waitpid(-1, os.WNOHANG))[0]:
            ended[found[0]] = os.waitstatus_to_exitcode(found[1])
    except ChildProcessError:
        return False
    return True


def _kill_adopted(spec: "dict[str, Any]", child: int, ended: dict[int, int]) -> None:
    """This process adopts all orphans, so it knows when none is left. A sandbox's processes die with it."""
    if child not in ended:
        try:  # noqa: SIM105
            os.kill(child, signal.SIGKILL)
        except PermissionError:
            pass
    give_up = time.monotonic() + _SETTLE_SECONDS
    while _reap(ended):
        if time.monotonic() > give_up:
            return _tree(spec).kill()
        time.sleep(0.001)
    return None


def main(control: int) -> int:
    os.set_inheritable(control, False)
    with open(control, "rb", buffering=0, closefd=False) as source:
        size, received = int.from_bytes(source.read(4)), b""
        while len(received) < size and (piece := source.read(size - len(received))):
            received += piece
    if not 0 < size == len(received):
        return 1
    spec, received, tree = marshal.loads(received), b"", None
    if not (spec["adopt_orphans"] and ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0):
        spec["env"][MARK] = os.urandom(12).hex()
        tree = _tree(spec)
    if time.monotonic() > (deadline := spec["deadline"]):
        os.write(control, EXPIRED)
        return 1

    signals, notify = os.pipe()
    os.set_blocking(notify, False)
    signal.set_wakeup_fd(notify, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    child = _start(spec)
    ended: dict[int, int] = {}
    try:
        while child not in ended:
            ready = select.select([control, signals], [], [], 0.25)[0]
            if control in ready:
                if not (piece := os.read(control, 65536)):
                    break
                *lines, received = (received + piece).split(b"\n")
                deadline = float(lines[-1]) if lines else deadline
            if time.monotonic() > deadline or (signals in ready and signal.SIGTERM in os.read(signals, 4096)):
                os.write(control, EXPIRED)
                break
            if tree:
                tree.watch()
            ended = {}
            _reap(ended)
        else:
            if ended[child] < 0:
                os.write(control, SIGNALLED)
    finally:
        if tree:
            tree.kill()
        else:
            _kill_adopted(spec, child, ended)
    code = ended.get(child, -signal.SIGKILL)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    os._exit(main(int(sys.argv[1])))
