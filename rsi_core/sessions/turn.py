"""One prompt's tool results: its failures, what mended them, and whether it ran too long."""

from collections.abc import Iterator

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
    doubtful: bool
    # Whether the agent has changed a file since.
    edited: bool = False

    @property
    def counts(self) -> bool:
        return not self.doubtful or bool(self.note.fix)


class Turn(Struct):
    results: int = 0
    open: list[Open] = []
    # How many failures have been settled as friction, and the latest of them.
    errors: int = 0
    last: Note | None = None
    # The latest call that failed, even if that was ordinary work.
    failed: Call | None = None

    def fail(self, note: Note, doubtful: bool) -> None:
        self.open.append(Open(note, self.results + _REACH, doubtful))

    def succeed(self, call: Call, output: str, excerpts: Excerpts) -> None:
        text = None
        for waiting in [waiting for waiting in self.open if not waiting.note.fix]:
            note = waiting.note
            waiting.edited |= call.tool in ("edit", "write")
            if waiting.edited and waiting.doubtful:
                self.open.remove(waiting)
            elif call.tool == note.tool:
                text = text or excerpts.of(call.text)
                self._try(waiting, text, output)
            elif (note.tool, call.tool) == ("edit", "read"):
                text = text or excerpts.of(call.text)
                note.between = f"read {text}" if text.partition(" ")[0] in note.call else note.between

    def _try(self, waiting: Open, later: str, output: str) -> None:
        note = waiting.note
        if note.tool == "bash" and later == note.call:
            if note.between:
                note.fix = later
            elif waiting.edited:
                # The code was at fault and has been mended, which is ordinary work.
                self.open.remove(waiting)
        elif (
            # Of a check, a narrower one passes for other reasons.
            (not waiting.doubtful or later.endswith(note.call))
            and not (note.said and note.said in output)
            and failures.mends(note.tool, note.call, later)
        ):
            note.fix = later
        elif note.tool == "bash" and failures.prepares(later):
            note.between = later

    def settled(self) -> Iterator[Note]:
        while self.open and self.open[0].until <= self.results:
            if (waiting := self.open.pop(0)).counts:
                self.errors, self.last = self.errors + 1, waiting.note
                yield waiting.note

    def unsettled(self) -> list[Note]:
        """What the turn leaves, if it ends here."""
        notes = [waiting.note for waiting in self.open if waiting.counts]
        errors, last = self.errors + len(notes), notes[-1] if notes else self.last
        if last and self.results >= OVERLONG_RESULTS and errors >= OVERLONG_ERRORS:
            size = f"{self.results} tool results and {errors} errors in one turn"
            notes.append(Note("overlong", "overlong turn", "", last.at, size, last.said))
        return notes
