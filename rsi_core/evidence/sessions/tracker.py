"""Reading one session entry by entry. A tracker can be saved after any entry, and go on from there later."""

from datetime import datetime

from msgspec import Struct, field

from rsi_core.evidence import friction
from rsi_core.evidence.sessions import corrections, failures
from rsi_core.evidence.sessions.counts import Counts, Skipped
from rsi_core.evidence.sessions.entries import Entry, moment
from rsi_core.evidence.sessions.excerpts import Excerpts
from rsi_core.evidence.sessions.records import Incident, Kind, Session, keyed_tool
from rsi_core.evidence.sessions.turn import Turn
from rsi_core.trajectory import ToolCall, ToolResult

_MAX_RECENT, _MAX_PENDING, _MAX_TOOLS = 12, 200, 200
_KEPT_CHARS, _NAME_CHARS = 1_500, 60


class Tracker(Struct):
    id: str
    host: str
    started: datetime
    # The session that this one was forked from, and what was counted in the fork's copy of it.
    parent: str | None = None
    inherited: Counts | None = None
    # Whether that copy may come from another project. Then none of it counts.
    foreign: bool = False
    # When the first message was written, which all forks of a session have in common.
    origin: datetime | None = None
    counts: Counts = field(default_factory=Counts)
    turn: Turn = field(default_factory=Turn)
    last_entry: str | None = None
    # The calls that have not returned yet, each with its timestamp.
    pending: dict[str, tuple[ToolCall, str]] = {}
    # The agent's latest calls, which the user may object to. Its words are among them, as calls of no tool.
    recent: list[ToolCall] = []
    skipped: Skipped = field(default_factory=Skipped)
    # The keys of the messages so far, and the keys that an earlier file has too.
    keys: set[int] = set()
    copied: set[int] = set()
    # Whether the agent has written a message that is no copy.
    answered: bool = False
    # Whether the session has been moved out of the project. Its messages there do not count.
    away: bool = False
    # Whether the messages so far were copied from another project. They are dropped when the session goes on here.
    imported: bool = False

    def follow(self, entry: Entry, excerpts: Excerpts) -> None:
        if entry.id:
            if entry.parent_id != self.last_entry:
                # A call on another branch cannot fix what failed on this one.
                self._end_turn()
            self.last_entry = entry.id
        if entry.skills and not self.away:
            self.counts.add_skills(entry.skills)
        if not entry.role or self.away or (entry.key is not None and not self._admit(entry, entry.key)):
            return
        self.origin = self.origin or entry.written_at(self.started)
        if self.parent and self.inherited is None and entry.written_at(self.started) >= self.started:
            self._end_copied_history()
        for part in entry.parts:
            if isinstance(part, ToolResult):
                self._result(entry, part, excerpts)
            elif isinstance(part, ToolCall):
                self._call(entry, part)
            elif entry.role == "agent":
                self.recent.append(ToolCall("", "", body=part))
            elif entry.role == "user":
                self._prompt(entry, part, excerpts)
        del self.recent[:-_MAX_RECENT]

    def locate(self, entry: Entry, is_inside: bool) -> None:
        """Takes an entry that names a working folder, and whether that is the project's."""
        if entry.copied_from:
            self.imported |= not is_inside
            return
        self.away = not is_inside
        if self.imported and is_inside:
            self.imported, self.foreign = False, True
            self._end_copied_history()

    def _admit(self, entry: Entry, key: int) -> bool:
        """Whether to read the message. A copied beginning is read, and set aside when the file's own part begins."""
        if key in self.keys:
            return False
        self.keys.add(key)
        if key in self.copied:
            return self.inherited is None
        self.answered |= entry.role == "agent"
        if self.copied and self.inherited is None:
            self.started = entry.written_at(self.started)
            self._end_copied_history()
        return True

    def mask(self, excerpts: Excerpts) -> None:
        """Reduces each call that the tracker holds to the masked start of its text, so that it may be saved."""
        pending = [call for call, _ in self.pending.values()]
        held = [call for call in (*self.recent, *pending, self.turn.failed) if call]
        for call, text in zip(held, excerpts.starts([call.text for call in held], _KEPT_CHARS), strict=True):
            call.paths = excerpts.starts([*call.paths[:1]], _KEPT_CHARS) if call in pending else ()
            call.body, call.command, call.pattern = text, "", ""
            call.args, call.options, call.skills = {}, None, ()

    def own(self) -> Session:
        if (self.parent or self.copied) and self.inherited is None:
            return Counts().session(self.id, self.host, self.started, [])
        return self.counts.session(self.id, self.host, self.started, self.turn.unsettled())

    def history(self) -> Session | None:
        """A fork's copy of its parent."""
        if not self.parent or not self.origin or self.foreign:
            return None
        counts, unsettled = (self.inherited, []) if self.inherited else (self.counts, self.turn.unsettled())
        return counts.session(self.parent, self.host, self.origin, unsettled) if counts.results else None

    def _end_copied_history(self) -> None:
        failed = None if self.foreign else self.turn.failed
        if self.foreign:
            self.recent.clear()
        self._end_turn()
        self.inherited, self.counts, self.turn = self.counts, Counts(), Turn(failed=failed)

    def _end_turn(self) -> None:
        for incident in self.turn.unsettled():
            self.counts.add(incident)
        self.turn = Turn()

    def _incident(
        self, entry: Entry, kind: Kind, key: str, call: ToolCall, said: str, excerpts: Excerpts
    ) -> Incident:
        at, text = moment(entry.timestamp) or self.started, excerpts.of(call.text)
        # A patch can change several files, and its error names the one at fault.
        paths = [] if kind == "correction" else list(map(excerpts.of, call.paths))
        path = next((each for each in paths if each in said), paths[0] if paths else "")
        return Incident(kind, key, call.tool, self.id, at, text, said, tool_kind=call.kind, path=path)

    def _call(self, entry: Entry, call: ToolCall) -> None:
        call.tool = call.tool[:_NAME_CHARS]
        if skills := call.loaded_skills:
            self.counts.add_skills(skills)
        self.recent.append(call)
        self.pending[call.id] = call, entry.timestamp
        if len(self.pending) > _MAX_PENDING:
            del self.pending[next(iter(self.pending))]

    def _result(self, entry: Entry, result: ToolResult, excerpts: Excerpts) -> None:
        counts, turn, pending = self.counts, self.turn, self.pending.pop(result.call_id, None)
        call, called_at = pending or (ToolCall("", result.tool[:_NAME_CHARS], result.kind), "")
        if call.tool not in counts.results:
            call.tool = (len(counts.results) < _MAX_TOOLS and excerpts.name(call.tool)) or "other"
        counts.results[call.tool] = counts.results.get(call.tool, 0) + 1
        counts.commands += call.kind == "shell"
        counts.turns += not turn.results
        turn.results += 1
        if result.failed or (
            call.kind == "shell" and friction.hidden_failure(call.text, result.output, result.exit_unknown)
        ):
            counts.errors[call.tool] = counts.errors.get(call.tool, 0) + 1
            self._failure(entry, call, called_at, result, excerpts)
        elif result.truncation:
            said = excerpts.of(result.truncation)
            key = f"size: {keyed_tool(call.tool, call.kind)}"
            incident = self._incident(entry, "size", key, call, said, excerpts)
            incident.failed = False
            turn.add_incident(incident)
        elif turn.open:
            turn.add_success(call, result.output, excerpts)
        if turn.open:
            for incident in turn.settled():
                counts.add(incident)

    def _failure(
        self, entry: Entry, call: ToolCall, called_at: str, result: ToolResult, excerpts: Excerpts
    ) -> None:
        if result.declined:
            self.turn.failed = call
        if failures.is_harmless(call, text := call.text[:_KEPT_CHARS], result):
            return
        self.turn.failed = call
        if found := failures.failure(call, text, result, excerpts):
            incident = self._incident(entry, found.kind, found.key, call, found.said, excerpts)
            waited = (incident.at - (moment(called_at) or incident.at)).total_seconds()
            incident.seconds = max(0, waited if result.seconds is None else result.seconds)
            self.turn.add_incident(incident, found.doubtful)
        else:
            self.turn.add_failed_check(call, excerpts)

    def _prompt(self, entry: Entry, prompt: str, excerpts: Excerpts) -> None:
        failed = self.turn.failed
        self._end_turn()
        if self.recent and (objection := corrections.objection(prompt)):
            said = excerpts.of(objection, 300)
            rule = (written := corrections.rule(said)) and corrections.respelled(written, self.recent)
            key = corrections.key(rule or said)
            if rule:
                self.counts.add_instruction(key)
            corrected = corrections.quoted(said, self.recent) or failed
            if corrected and corrections.stems(key):
                incident = self._incident(entry, "correction", key, corrected, said, excerpts)
                incident.rule = rule
                self.counts.add(incident)
        self.recent.clear()
