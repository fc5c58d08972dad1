"""Running rsi on a pseudo-terminal, as a person at a keyboard does."""

import os
import pty
import re
import select
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from tests.support import preloaded

COLOUR = re.compile(r"\x1b\[(?:\d+;)*[349]\d(?:;\d+)*m")


class _Fork:
    """rsi with its imports done, on the terminal `device`. It has the methods of `Popen` that tests use."""

    def __init__(self, args, cwd, env, screen, device):
        script, thread = str(Path(__file__).with_name("on_device.py")), ThreadPoolExecutor(1)
        self._ending = thread.submit(preloaded.run, [os.ttyname(device), *args], env, cwd, script)
        thread.shutdown(wait=False)
        while not select.select([screen], [], [], 1)[0]:
            assert not self._ending.done(), self._ending.result()
        line = b""
        while not line.endswith(b"\n"):
            line += os.read(screen, 1)
        self._pid = int(line)

    def send_signal(self, number):
        if not self._ending.done():
            with suppress(ProcessLookupError):
                os.kill(self._pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def wait(self):
        return self._ending.result().returncode


class Terminal:
    def __init__(self, user, *args, program=None, **env):
        """Runs rsi with its imports done, unless `program` is given. `program=RSI` starts it afresh."""
        self._screen, device = pty.openpty()
        self._shown = b""
        env = user.env | {"TERM": "xterm-256color", "COLUMNS": "120"} | env
        if program:
            self.process = subprocess.Popen(
                [*program, *args],
                cwd=user.cwd,
                env=env,
                stdin=device,
                stdout=device,
                stderr=device,
                # A test run that was started in the background ignores Ctrl-C, and its children would too.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
            )
        else:
            self.process = _Fork(args, user.cwd, env, self._screen, device)
        os.close(device)

    def __enter__(self):
        return self

    def __exit__(self, *_error):
        self.process.kill()
        self.process.wait()
        os.close(self._screen)

    @property
    def text(self):
        return self._shown.decode(errors="replace")

    def expect(self, pattern):
        while not re.search(pattern, self.text):
            assert self._read(), f"{pattern} was never shown:\n{self.text}"

    def type(self, keys):
        os.write(self._screen, keys.encode())

    def finish(self):
        """The exit code, once everything has been shown."""
        while self._read():
            pass
        return self.process.wait()

    def _read(self):
        piece = b""
        # Linux reports the end of a terminal's output as an error.
        with suppress(OSError):
            piece = os.read(self._screen, 65536)
        self._shown += piece
        return piece


def on_terminal(user, *args, **env):
    """All that a command shows."""
    with Terminal(user, *args, **env) as terminal:
        assert terminal.finish() == 0, terminal.text
        return terminal.text
