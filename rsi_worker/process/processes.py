"""Running a program under the watchdog."""

import marshal
import os
import re
import selectors
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from rsi_core.errors import Unavailable
from rsi_core.limits import MIB
from rsi_core.text import one_line, plain
from rsi_worker.process import entry, watchdog
from rsi_worker.process.resources import LimitMonitor, Limits
from rsi_worker.runtime.clock import PROGRAMS
from rsi_worker.runtime.lease import Interrupted, Lease

# The worker's interpreter without its packages, for the watchdog and for scripts in the sandbox.
BARE_PYTHON = (os.path.realpath(sys.executable), "-I", "-S")
# How the names of the variables begin that the interpreter itself needs.
PYTHON_VARIABLES = ("LC_", "LANG", "LD_LIBRARY_PATH")

_POLL_SECONDS = 0.1
_WORD = re.compile(rb"\S{0,1024}")


class Kill(Exception):
    """Raised by whatever reads a program's output, to end the program. The message is the reason."""


@dataclass(frozen=True)
class Program:
    argv: Sequence[str]
    env: Mapping[str, str]
    cwd: Path
    # The input ends after these bytes, since a host may wait for its end.
    stdin: bytes = b""
    limits: Limits | None = None
    # Matches the temporary files in which the program collects the output of its own commands.
    spool: str | None = None
    # Whether `argv` makes a sandbox.
    sandboxed: bool = False
    # Called with a socket that listens in the sandbox's network, for the gateway's port and each of `more_ports`.
    listen_on: Callable[[socket.socket], None] | None = None
    more_ports: Sequence[int] = ()
    # The sandbox's filter on system calls.
    seccomp: bytes = b""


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
        head, tail = bytes(self._head), bytes(self._tail)
        if len(head) + len(tail) == self._total:
            return head + tail
        # Masking would not recognise half of a secret, so the cut falls between words.
        head, tail = _WORD.sub(b"", head[::-1], count=1)[::-1], _WORD.sub(b"", tail, count=1)
        return head + f"\n[… {self._total - len(head) - len(tail):,} bytes left out …]\n".encode() + tail

    @property
    def text(self) -> str:
        return plain(self.data.decode(errors="replace"))


@dataclass(frozen=True)
class Ended:
    # Exactly one is set: the program's exit code, or why it was killed.
    exit_code: int | None
    killed: str | None = None
    timed_out: bool = False


def _descriptor_of(data: bytes, files: ExitStack) -> int:
    """A descriptor from which `data` can be read."""
    file = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    file.write(data)
    file.seek(0)
    return file.fileno()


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
    channel, inside = socket.socketpair()
    with control, theirs, channel, inside, ExitStack() as files:
        files.enter_context(PROGRAMS.joined_by(lease.timeout_clock))
        argv, stdin = list(program.argv), _descriptor_of(program.stdin, files)
        env, inherits = dict(program.env), [inside.fileno()] if program.sandboxed else []
        if program.seccomp:
            inherits.append(rules := _descriptor_of(program.seccomp, files))
            end = argv.index("--")
            argv[end:end] = ["--seccomp", str(rules)]
        if program.sandboxed:
            env = {entry.INNER + name: value for name, value in env.items()}
            env |= {name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ}
            env[entry.CHANNEL] = str(inside.fileno())
            ports = [entry.GATEWAY_PORT, *program.more_ports] if program.listen_on else []
            channel.sendall(f"{' '.join(map(str, ports))}\n".encode())
        with subprocess.Popen(
            [*BARE_PYTHON, f"-Xutf8={sys.flags.utf8_mode}", watchdog.__file__, str(theirs.fileno())],
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if stderr else subprocess.STDOUT,
            pass_fds=[theirs.fileno(), *inherits],
            # What the watchdog's own interpreter needs, and none of the worker's secrets.
            env={name: value for name, value in os.environ.items() if name.startswith(PYTHON_VARIABLES)},
            start_new_session=True,
        ) as process:
            theirs.close()
            inside.close()
            spec = {"argv": argv, "env": env, "cwd": str(program.cwd), "path": sys.path}
            described = marshal.dumps(spec | {"deadline": lease.deadline, "adopt_orphans": adopt_orphans})
            supervisor = _Supervisor(program, process, control, lease)
            try:
                _send(control, len(described).to_bytes(4) + described)
                cut_short = supervisor.follow(timeout, channel, [stdout, stderr])
            finally:
                with suppress(OSError):
                    control.shutdown(socket.SHUT_WR)
        said = b""
        with suppress(ConnectionError):
            said = control.recv(64)
    if said == watchdog.EXPIRED:
        raise Interrupted
    if not supervisor.entered:
        why = cut_short.killed if cut_short else f"exit {process.returncode}"
        raise Unavailable(
            f"The sandbox did not start: {one_line(supervisor.startup_output.text or str(why), 400)}"
        )
    # Nothing in a sandbox can send a signal to bubblewrap or to the watchdog.
    if program.sandboxed and (said == watchdog.SIGNALLED or process.returncode < 0) and not cut_short:
        raise Unavailable(
            "The sandbox was killed from outside, perhaps because the machine ran out of memory."
        )
    return cut_short or Ended(process.returncode)


def run_unwatched(
    program: Program,
    lease: Lease,
    timeout: float,
    stdout: Callable[[bytes], None],
    stderr: Callable[[bytes], None],
) -> Ended:
    """For a program that starts no other, reaches nothing and ends by itself. A watchdog would cost far more."""
    lease.check()
    with ExitStack() as stack:
        stdin = _descriptor_of(program.stdin, stack) if program.stdin else subprocess.DEVNULL
        try:
            process = subprocess.Popen(
                program.argv,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=program.cwd,
                env=program.env,
                start_new_session=True,
            )
        except OSError as error:
            stderr(os.fsencode(f"{program.argv[0]}: {error.strerror}"))
            return Ended(127)
        stack.enter_context(process)
        stack.callback(process.kill)
        if cut_short := _Supervisor(program, process, None, lease).follow(timeout, None, [stdout, stderr]):
            return cut_short
        return Ended(code if (code := process.wait()) >= 0 else 128 - code)


def _send(control: socket.socket, message: bytes) -> None:
    with suppress(ConnectionError):
        control.sendall(message)


class _Supervisor:
    def __init__(
        self, program: Program, process: subprocess.Popen[bytes], control: socket.socket | None, lease: Lease
    ) -> None:
        self._program, self._process, self._control, self._lease = program, process, control, lease
        self._deadline = lease.deadline
        self.entered, self.startup_output = not program.sandboxed, Capture()

    def follow(
        self, timeout: float, channel: socket.socket | None, readers: Sequence[Callable[[bytes], None] | None]
    ) -> Ended | None:
        program, process, started = self._program, self._process, self._lease.timeout_clock.seconds
        monitor = program.limits and LimitMonitor(
            program.limits, process.pid, program.spool, self._keep_alive
        )
        with selectors.DefaultSelector() as selector:
            for pipe, reader in zip((process.stdout, process.stderr), readers, strict=True):
                if pipe:
                    selector.register(pipe, selectors.EVENT_READ, reader)
            if channel and program.sandboxed:
                selector.register(channel, selectors.EVENT_READ)
            # The watchdog holds the pipes too, so they close only when it has killed the tree.
            while selector.get_map():
                self._keep_alive()
                if self._lease.timeout_clock.seconds - started > timeout:
                    reason = f"it was killed after {timeout:g} s, the limit for one step"
                    return Ended(None, reason, timed_out=True)
                if monitor and (excess := monitor.excess()):
                    return Ended(None, excess)
                # Poll before selecting, or the output of a program that exits between the two would be lost.
                exited = process.poll() is not None
                ready = selector.select(_POLL_SECONDS)
                if exited and not ready:
                    break
                for key, _ in sorted(ready, key=lambda event: event[0].fileobj is not channel):
                    if channel and key.fileobj is channel:
                        self._read_report(channel)
                    if key.fileobj is channel or not (piece := os.read(key.fd, 65536)):
                        selector.unregister(key.fileobj)
                        continue
                    if monitor:
                        monitor.printed += len(piece)
                    try:
                        (key.data if self.entered else self.startup_output)(piece)
                    except Kill as reason:
                        return Ended(None, str(reason))
        return None

    def _keep_alive(self) -> None:
        self._lease.check()
        if self._control and self._deadline != self._lease.deadline:
            self._deadline = self._lease.deadline
            _send(self._control, f"{self._deadline}\n".encode())

    def _read_report(self, channel: socket.socket) -> None:
        with suppress(ConnectionError):
            report, descriptors, _, _ = socket.recv_fds(channel, 1, 1 + len(self._program.more_ports))
            self.entered = bool(report)
            if self._program.listen_on:
                for descriptor in descriptors:
                    self._program.listen_on(socket.socket(fileno=descriptor))
