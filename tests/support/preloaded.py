"""Running `rsi` in a fork of a process that has already imported it.

Imports take most of a command's time. A fork is still a process of its own, with the environment, folder and pipes
that it is given, and it runs the real entry point. Run as a script, this file is the process that forks.
"""

import atexit
import gc
import importlib
import json
import os
import runpy
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

RSI = [sys.executable, "-P", "-m", "rsi_cli"]
_LOCALE = {"LANG": "C.UTF-8"}
# An interpreter reads these as it starts, so a fork cannot be given other values.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "LD_", "DYLD_")
# What commands import only once they need it.
_LATE_IMPORTS = ("rsi_cli.cluster.control", "rsi_cli.history.sending", "rsi_cli.typos")


def _network():
    with suppress(OSError):
        return os.readlink("/proc/thread-self/ns/net")


_FIRST_NETWORK = _network()
_idle = []


def can_fork(env):
    at_start = {name: value for name, value in env.items() if name.startswith(_READ_AT_START)}
    # A fork would not follow a test into its network namespace.
    return at_start == _LOCALE and _network() == _FIRST_NETWORK


def run(args, env, cwd=None, script=None):
    """Like `subprocess.run` of `rsi`, or of a `script` that calls it, with no input and its output as text."""
    args, cwd = list(map(str, args)), str(cwd or os.getcwd())
    if not can_fork(env):
        return subprocess.run(
            [sys.executable, "-P", script, *args] if script else [*RSI, *args],
            env=env,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
    try:
        parent = _idle.pop()
    except IndexError:
        parent = _Parent()
    done = parent.run(args, {name: os.fspath(value) for name, value in env.items()}, cwd, script)
    _idle.append(parent)
    return done


class _Parent:
    """A process that forks one command at a time. It ends when its socket closes."""

    def __init__(self):
        self._socket, theirs = socket.socketpair()
        self._answers = self._socket.makefile()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", __file__, str(theirs.fileno())],
                env=_LOCALE,
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
            )

    def run(self, args, env, cwd, script):
        (out, their_out), (err, their_err) = os.pipe(), os.pipe()
        socket.send_fds(self._socket, [b"!"], [their_out, their_err])
        os.close(their_out)
        os.close(their_err)
        self._socket.sendall(f"{json.dumps([args, env, cwd, script])}\n".encode())
        child = self._answer()
        with open(out) as stdout, open(err) as stderr, ThreadPoolExecutor(1) as pool:
            try:
                errors = pool.submit(stderr.read)
                printed = stdout.read(), errors.result()
                return subprocess.CompletedProcess(args, self._answer(), *printed)
            except BaseException:
                with suppress(ProcessLookupError):
                    os.kill(child, signal.SIGKILL)
                raise

    def _answer(self):
        with suppress(ConnectionError):
            if line := self._answers.readline():
                return int(line)
        raise AssertionError(f"rsi could not be imported:\n{self._process.communicate()[1].decode()}")


def _preload():
    from rsi_cli.main import COMMANDS

    for module in (*(f"rsi_cli.commands.{each.module}" for each in COMMANDS.values()), *_LATE_IMPORTS):
        importlib.import_module(module)
    # A collection in a fork would copy every page that holds an imported object.
    gc.freeze()


def _await_command(channel):
    """Returns, with the command's arguments and its script, only in a fork."""
    with channel, channel.makefile("rb") as requests:
        while pipes := socket.recv_fds(channel, 1, 2)[1]:
            args, env, cwd, script = json.loads(requests.readline())
            child = os.fork()
            for number, pipe in enumerate(pipes, start=1):
                if not child:
                    os.dup2(pipe, number)
                os.close(pipe)
            if not child:
                os.chdir(cwd)
                os.environ.clear()
                os.environ.update(env)
                return args, script
            channel.sendall(b"%d\n" % child)
            channel.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    os._exit(0)


def _main():
    code = None

    # This runs after all other exit handlers. It skips taking the modules apart, which would copy their pages too.
    @atexit.register
    def leave():
        if isinstance(code, int):
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(code)

    gc.disable()
    _preload()
    gc.enable()
    sys.argv[1:], script = _await_command(socket.socket(fileno=int(sys.argv[1])))
    try:
        if script:
            runpy.run_path(script, run_name="__main__")
        else:
            runpy.run_module("rsi_cli", run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        code = ending.code
        raise


if __name__ == "__main__":
    _main()
