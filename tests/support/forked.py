"""Starting an API or a worker as a fork of a process that has already imported both.

A fork runs the real entry point, with the environment, folder and log that it is given. In /proc, though, it shows the
command line and the environment of the process that forks. Run as a script, this file is that process.
"""

import gc
import importlib
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import threading
from functools import cache

_IMPORTS = (
    *("rsi_api.app", "rsi_worker.runtime.app", "uvicorn.protocols.http.h11_impl", "alembic.command"),
    *("celery.worker.components", "celery.app.amqp", "celery.events.dispatcher", "kombu.transport.redis"),
)
_asking = threading.Lock()


class Fork:
    """Like `subprocess.Popen` of `python -m`, with no input and all output in `log`."""

    def __init__(self, args, env, cwd, log):
        self.args, self.returncode = args, None
        self._reports, theirs = socket.socketpair()
        with _asking, theirs:
            channel = _parent()[1]
            socket.send_fds(channel, [b"!"], [log.fileno(), theirs.fileno()])
            channel.sendall(f"{json.dumps([args, env, cwd], default=os.fspath)}\n".encode())
            self.pid = self._report()

    def _report(self):
        number = self._reports.recv(4, socket.MSG_WAITALL)
        assert number, "The process that forks services has ended."
        return int.from_bytes(number, signed=True)

    def poll(self, timeout=0):
        if self.returncode is None and select.select([self._reports], [], [], timeout)[0]:
            with self._reports:
                self.returncode = self._report()
        return self.returncode

    def wait(self, timeout=None):
        if self.poll(timeout) is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode


@cache
def _parent():
    """It ends when its socket closes."""
    ours, theirs = socket.socketpair()
    with theirs:
        argv = [sys.executable, "-P", __file__]
        return subprocess.Popen(argv, env={"LANG": "C.UTF-8"}, cwd="/", stdin=theirs), ours


def _await_service():
    """Returns, with the service's arguments, only in a fork."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.socket(fileno=os.dup(0)) as channel, channel.makefile("rb") as requests:
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), 0)
        while given := socket.recv_fds(channel, 1, 2)[1]:
            args, env, cwd = json.loads(requests.readline())
            if not os.fork():
                break
            for descriptor in given:
                os.close(descriptor)
        else:
            os._exit(0)
    log, reports = given
    for number in (1, 2):
        os.dup2(log, number)
    os.close(log)
    _fork_and_report(reports)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    return args


def _fork_and_report(reports):
    """Returns only in the child. Its parent stays behind, to report the child's id and then its exit code."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if not (child := os.fork()):
        os.close(reports)
        return
    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        os.write(reports, child.to_bytes(4))
        os.write(reports, os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]).to_bytes(4, signed=True))
    finally:
        os._exit(0)


def _main():
    gc.disable()
    for module in _IMPORTS:
        importlib.import_module(module)
    importlib.import_module("sqlalchemy.orm").configure_mappers()
    # A collection in a fork would copy every page that holds an imported object.
    gc.freeze()
    gc.enable()
    sys.argv = _await_service()
    sys.orig_argv = [sys.executable, "-P", "-m", *sys.argv]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _main()
