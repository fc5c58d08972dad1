"""Running rsi on a pseudo-terminal, as a person at a keyboard does."""

import os
import pty
import re
import signal
import subprocess
from contextlib import suppress

from tests.support.users import RSI

COLOUR = re.compile(r"\x1b\[(?:\d+;)*[349]\d(?:;\d+)*m")


class Terminal:
    def __init__(self, user, *args, program=RSI, **env):
        self._screen, device = pty.openpty()
        self._shown = b""
        self.process = subprocess.Popen(
            [*program, *args],
            cwd=user.cwd,
            env=user.env | {"TERM": "xterm-256color", "COLUMNS": "120"} | env,
            stdin=device,
            stdout=device,
            stderr=device,
            # A test run that was started in the background ignores Ctrl-C, and its children would too.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
        )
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
