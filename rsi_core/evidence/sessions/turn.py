"""One prompt's tool results: its failures, what mended them, and whether it ran too long."""

from collections.abc import Iterator

from msgspec import Struct, structs

from rsi_core.evidence.sessions import failures, remedies
from rsi_core.evidence.sessions.excerpts import Call, Excerpts
from rsi_core.evidence.sessions.notes import Note

OVERLONG_RESULTS, OVERLONG_ERRORS = 12, 2
# How many results after a failure its fix is looked for.
_REACH = 10


class Open(Struct, gc=False):
    note: Note
    until: int
    doubtful: bool
    # Whether the agent has changed a file since.
    edited: bool = False
    # Whether the search for a remedy is over.
    answered: bool = False
    # False for output that was only cut short.
    is_error: bool = True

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

    def cut_short(self, note: Note) -> None:
        self.open.append(Open(note, self.results + _REACH, doubtful=False, is_error=False))

    def start(self, call: Call, excerpts: Excerpts) -> None:
        """A check that found fault with the code did start, so it can stand in for one that could not."""
        for waiting in self.open:
            if not waiting.answered and remedies.stand_in(waiting.note, text := excerpts.of(call.text)):
                waiting.note.fix, waiting.answered = text, True

    def succeed(self, call: Call, output: str, excerpts: Excerpts) -> None:
        text = None
        for waiting in [waiting for waiting in self.open if not waiting.answered]:
            note = waiting.note
            waiting.edited |= failures.edits(call.tool, call.text)
            if waiting.edited and waiting.doubtful and not note.fix:
                self.open.remove(waiting)
            elif note.kind == "size" and failures.reads(remedies.large_file(note), call.tool, call.text):
                note.fix, waiting.answered = excerpts.of(call.text), True
            elif note.tool == "edit":
                text = text or excerpts.of(call.text)
                self._try_edit(waiting, call.tool, text)
            elif call.tool == note.tool:
                text = text or excerpts.of(call.text)
                self._try(waiting, text, output)

    def _try_edit(self, waiting: Open, tool: str, later: str) -> None:
        """A failed edit is mended by a later one of the same file, which the agent may first have read again."""
        note, path = waiting.note, failures.edited_file(waiting.note.call)
        if tool == "edit" and failures.edited_file(later) == path:
            if note.between or failures.mends(tool, note.call, later):
                note.fix, waiting.answered = later, True
        elif failures.reads(path, tool, later):
            note.between = f"read {path}"

    def _try(self, waiting: Open, later: str, output: str) -> None:
        note = waiting.note
        if note.said and note.said in output:
            return
        if note.tool == "bash" and failures.unfiltered(later) == failures.unfiltered(note.call):
            if note.between and not waiting.edited:
                self._mend(waiting, later)
            elif waiting.edited and not note.fix:
                # The code was at fault and has been mended, which is ordinary work.
                self.open.remove(waiting)
            else:
                # It now passes as it is, so no other command can be said to work in its place.
                waiting.answered = True
        elif waiting.edited and not failures.is_missing(note.key, note.said):
            # The edit may be what mended it.
            return
        elif (note.tool == "bash" and remedies.stand_in(note, later)) or (
            # Of a check, a narrower one passes for other reasons.
            (not waiting.doubtful or failures.unfiltered(later).endswith(failures.unfiltered(note.call)))
            and failures.mends(note.tool, note.call, later)
        ):
            self._mend(waiting, later)
        elif note.tool == "bash" and failures.prepares(later) and not note.fix:
            note.between = later

    def _mend(self, waiting: Open, later: str) -> None:
        """The first success is kept, unless a later one is a remedy."""
        waiting.answered = bool(remedies.of(structs.replace(waiting.note, fix=later)))
        if waiting.answered or not waiting.note.fix:
            waiting.note.fix = later

    def settled(self) -> Iterator[Note]:
        while self.open and self.open[0].until <= self.results:
            if (waiting := self.open.pop(0)).counts:
                if waiting.is_error:
                    self.errors, self.last = self.errors + 1, waiting.note
                yield waiting.note

    def unsettled(self) -> list[Note]:
        """What the turn leaves, if it ends here."""
        notes = [waiting.note for waiting in self.open if waiting.counts]
        failed = [waiting.note for waiting in self.open if waiting.counts and waiting.is_error]
        errors, last = self.errors + len(failed), failed[-1] if failed else self.last
        if last and self.results >= OVERLONG_RESULTS and errors >= OVERLONG_ERRORS:
            size = f"{self.results} tool results and {errors} errors in one turn"
            notes.append(Note("overlong", "overlong turn", "", last.at, size, last.said))
        return notes
