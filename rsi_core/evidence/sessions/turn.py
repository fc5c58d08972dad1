"""The tool results of one prompt: which calls failed, what fixed them, and whether the turn ran too long."""

from collections.abc import Iterator
from dataclasses import replace

from msgspec import Struct

from rsi_core.evidence.sessions import failures, remedies
from rsi_core.evidence.sessions.excerpts import Excerpts
from rsi_core.evidence.sessions.records import Incident
from rsi_core.trajectory import ToolCall

OVERLONG_RESULTS, OVERLONG_ERRORS = 12, 2
# A failure's fix is looked for among this many later results.
_SEARCHED_RESULTS = 10


class Open(Struct, gc=False):
    """An incident whose fix may still come."""

    incident: Incident
    until: int
    doubtful: bool
    # Whether the agent has changed a file since.
    edited: bool = False
    # Whether the search for a remedy is over.
    answered: bool = False

    @property
    def counts(self) -> bool:
        return not self.doubtful or bool(self.incident.fix)


class Turn(Struct):
    results: int = 0
    open: list[Open] = []
    # How many failures have been settled as friction, and the latest of them.
    errors: int = 0
    last: Incident | None = None
    # The latest call that failed, even if that was ordinary work, or that the user declined.
    failed: ToolCall | None = None

    def add_incident(self, incident: Incident, doubtful: bool = False) -> None:
        self.open.append(Open(incident, self.results + _SEARCHED_RESULTS, doubtful))

    def add_failed_check(self, call: ToolCall, excerpts: Excerpts) -> None:
        """A check that found fault with the code did start, so it can replace one that could not start."""
        for waiting in self.open:
            if not waiting.answered and remedies.substitute(waiting.incident, text := excerpts.of(call.text)):
                waiting.incident.fix, waiting.answered = text, True

    def add_success(self, call: ToolCall, output: str, excerpts: Excerpts) -> None:
        unanswered = [waiting for waiting in self.open if not waiting.answered]
        text, later = call.text if unanswered else "", None
        for waiting in unanswered:
            incident = waiting.incident
            waiting.edited |= failures.edits(call.kind, text)
            if waiting.edited and waiting.doubtful and not incident.fix:
                self.open.remove(waiting)
            elif incident.kind == "size" and failures.reads(remedies.large_file(incident), call.kind, text):
                incident.fix, waiting.answered = excerpts.of(text), True
            elif incident.tool_kind == "edit":
                later = later or excerpts.of(text)
                self._after_failed_edit(waiting, call, later, excerpts)
            elif call.tool == incident.tool:
                later = later or excerpts.of(text)
                self._after_failed_call(waiting, later, output)

    def _after_failed_edit(self, waiting: Open, call: ToolCall, later: str, excerpts: Excerpts) -> None:
        """A failed edit is fixed by a later one of the same file, which the agent may first have read again."""
        incident = waiting.incident
        if call.kind == "edit" and incident.path in map(excerpts.of, call.paths):
            if incident.between or failures.is_retry(call.kind, incident.call, later):
                incident.fix, waiting.answered = later, True
        elif failures.reads(incident.path, call.kind, later):
            incident.between = f"read {incident.path}"

    def _after_failed_call(self, waiting: Open, later: str, output: str) -> None:
        incident = waiting.incident
        if incident.said and incident.said in output:
            return
        before, after = failures.unfiltered(incident.call), failures.unfiltered(later)
        if incident.tool_kind == "shell" and after == before:
            if incident.between and not waiting.edited:
                self._record_fix(waiting, later)
            elif waiting.edited and not incident.fix:
                # The code was at fault and has been fixed, which is ordinary work.
                self.open.remove(waiting)
            else:
                # The command now passes unchanged, so no other command can be said to work in its place.
                waiting.answered = True
        elif waiting.edited and not failures.is_missing(incident):
            # The edit may be the reason for the success.
            return
        elif remedies.substitute(incident, later) or (
            # A narrower check than the one that failed may pass for other reasons.
            (not waiting.doubtful or after.endswith(before))
            and failures.is_retry(incident.tool_kind, incident.call, later)
        ):
            self._record_fix(waiting, later)
        elif failures.is_wrong_path(incident) and remedies.of(replace(incident, fix=later)):
            # A short name shares too few words with its right spelling to count as a retry.
            self._record_fix(waiting, later)
        elif incident.tool_kind == "shell" and failures.prepares(later) and not incident.fix:
            incident.between = later

    def _record_fix(self, waiting: Open, later: str) -> None:
        """The first success is kept, unless a later one is a remedy."""
        waiting.answered = bool(remedies.of(replace(waiting.incident, fix=later)))
        if waiting.answered or not waiting.incident.fix:
            waiting.incident.fix = later

    def settled(self) -> Iterator[Incident]:
        while self.open and self.open[0].until <= self.results:
            if (waiting := self.open.pop(0)).counts:
                if waiting.incident.failed:
                    self.errors, self.last = self.errors + 1, waiting.incident
                yield waiting.incident

    def unsettled(self) -> list[Incident]:
        """The further incidents that count if the turn ends here."""
        incidents = [waiting.incident for waiting in self.open if waiting.counts]
        failed = [incident for incident in incidents if incident.failed]
        errors, last = self.errors + len(failed), failed[-1] if failed else self.last
        if last and self.results >= OVERLONG_RESULTS and errors >= OVERLONG_ERRORS:
            size = f"{self.results} tool results and {errors} errors in one turn"
            incidents.append(
                Incident("overlong", "overlong turn", "", last.session, last.at, size, last.said)
            )
        return incidents
