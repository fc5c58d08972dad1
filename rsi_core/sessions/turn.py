"""One prompt's tool results: its failures, what mended them, and whether it ran too long."""

from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct

from rsi_core.sessions import failures
from rsi_core.sessions.excerpts import Call, Excerpts
from rsi_core.sessions.notes import Note

OVERLONG_RESULTS, OVERLONG_ERRORS = 12, 2
# How many results after a failure its fix is looked for.
_REACH = 10


class Open(Struct, gc=False):
    note: Note
    until: int
    # Whether the agent has changed a file since.
    edited: bool = False


class Turn(Struct):
    results: int = 0
    errors: int = 0
    open: list[Open] = []
    # The latest failure that was friction.
    failed: Note | None = None

    def fail(self, note: Note) -> None:
        self.errors += 1
        self.failed = note
        self.open.append(Open(note, self.results + _REACH))

    def succeed(self, call: Call, output: str, excerpts: Excerpts) -> None:
        text = None
        for waiting in [waiting for waiting in self.open if not waiting.note.fix]:
            note = waiting.note
            waiting.edited |= call.tool in ("edit", "write")
            if call.tool != note.tool and (note.tool, call.tool) != ("edit", "read"):
                continue
            text = text or excerpts.of(call.text)
            if call.tool != note.tool:
                note.between = f"read {text}" if text.partition(" ")[0] in note.call else note.between
            elif text == note.call and call.tool == "bash":
                self._same_again(waiting)
            # A pipe can hide the exit code of a command that failed as before.
            elif failures.mends(note.tool, note.call, text) and not (note.said and note.said in output):
                note.fix = text
            elif call.tool == "bash" and failures.prepares(text):
                note.between = text

    def _same_again(self, waiting: Open) -> None:
        if waiting.note.between:
            waiting.note.fix = waiting.note.call
        elif waiting.edited:
            # The code was at fault and has been mended, which is ordinary work.
            self.open.remove(waiting)
            self.errors -= 1

    def settled(self) -> Iterator[Note]:
        while self.open and self.open[0].until <= self.results:
            yield self.open.pop(0).note

    def unsettled(self) -> list[Note]:
        """What the turn leaves, if it ends here."""
        notes = [waiting.note for waiting in self.open]
        if self.failed and self.results >= OVERLONG_RESULTS and self.errors >= OVERLONG_ERRORS:
            notes.append(self._overlong(self.failed.at, self.failed.said))
        return notes

    def _overlong(self, at: datetime, said: str) -> Note:
        size = f"{self.results} tool results and {self.errors} errors in one turn"
        return Note("overlong", "overlong turn", "", at, size, said)
