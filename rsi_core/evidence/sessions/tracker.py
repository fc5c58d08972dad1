"""Following one session file entry by entry. It can be put away after any entry, and taken up again."""

from datetime import datetime

from msgspec import Struct, field

from rsi_core.evidence import friction
from rsi_core.evidence.sessions import corrections, failures
from rsi_core.evidence.sessions.entries import Entry, Message, moment
from rsi_core.evidence.sessions.excerpts import Call, Excerpts
from rsi_core.evidence.sessions.notes import Note, Notes
from rsi_core.evidence.sessions.records import Session
from rsi_core.evidence.sessions.turn import Turn
from rsi_core.harness.layout import HostName

_MAX_RECENT, _MAX_PENDING, _MAX_TOOLS = 12, 200, 200
_KEPT_CHARS = 1_500


class Tracker(Struct):
    id: str
    host: HostName
    started: datetime
    # The session that this one was forked from. A fork starts with a copy of its history.
    parent: str | None = None
    inherited: Notes | None = None
    # Whether that history may be another project's. Then none of it counts.
    foreign: bool = False
    # When the first message was written, which all forks of a session have in common.
    origin: datetime | None = None
    notes: Notes = field(default_factory=Notes)
    turn: Turn = field(default_factory=Turn)
    leaf: str | None = None
    pending: dict[str, Call] = {}
    # What the user has last seen of the agent.
    recent: list[Call] = []

    def follow(self, entry: Entry, excerpts: Excerpts) -> None:
        if entry.id:
            if entry.parent_id != self.leaf:
                # On another branch, nothing mends what failed on this one.
                self._end_turn()
            self.leaf = entry.id
        if entry.type != "message" or not (message := entry.message):
            return
        self.origin = self.origin or self.written(entry, message)
        if self.parent and self.inherited is None and self.written(entry, message) >= self.started:
            self._leave_history()
        if message.role == "toolResult":
            self._result(entry, message, excerpts)
        elif message.role == "assistant":
            self._reply(entry, message)
        elif message.role == "user" and message.attribution != "agent":
            self._prompt(entry, message, excerpts)

    def put_away(self, excerpts: Excerpts) -> None:
        """Mask the little that is still held as it was written."""
        held = [call for call in (*self.recent, *self.pending.values(), self.turn.failed) if call]
        for call, text in zip(held, excerpts.starts([call.text for call in held], _KEPT_CHARS), strict=True):
            call.words = text

    def own(self) -> Session:
        if self.parent and self.inherited is None:
            return Notes().session(self.id, self.host, self.started, [])
        return self.notes.session(self.id, self.host, self.started, self.turn.unsettled())

    def history(self) -> Session | None:
        """A fork's copy of its parent."""
        if not self.parent or not self.origin or self.foreign:
            return None
        notes, unsettled = (self.inherited, []) if self.inherited else (self.notes, self.turn.unsettled())
        return notes.session(self.parent, self.host, self.origin, unsettled) if notes.results else None

    def _at(self, entry: Entry) -> datetime:
        return moment(entry.timestamp) or self.started

    def written(self, entry: Entry, message: Message) -> datetime:
        if isinstance(message.timestamp, float) and 0 < message.timestamp < 1e14:
            return datetime.fromtimestamp(message.timestamp / 1000, self.started.tzinfo)
        return self._at(entry)

    def _leave_history(self) -> None:
        failed = None if self.foreign else self.turn.failed
        if self.foreign:
            self.recent.clear()
        self._end_turn()
        self.inherited, self.notes, self.turn = self.notes, Notes(), Turn(failed=failed)

    def _end_turn(self) -> None:
        for note in self.turn.unsettled():
            self.notes.add(note)
        self.turn = Turn()

    def _reply(self, entry: Entry, message: Message) -> None:
        if isinstance(message.content, str):
            self.recent.append(Call("", words=message.content))
        else:
            for block in message.content or ():
                if block.type == "toolCall":
                    call = self.pending[block.id] = Call(
                        block.name[:60], entry.timestamp, bytes(block.arguments)
                    )
                    self.recent.append(call)
                elif block.text:
                    self.recent.append(Call("", words=block.text))
        del self.recent[:-_MAX_RECENT]
        while len(self.pending) > _MAX_PENDING:
            del self.pending[next(iter(self.pending))]

    def _result(self, entry: Entry, message: Message, excerpts: Excerpts) -> None:
        notes, turn, output = self.notes, self.turn, message.text
        call = self.pending.pop(message.tool_call_id, None) or Call(message.tool_name[:60])
        tool = call.tool
        if tool not in notes.results:
            tool = call.tool = (len(notes.results) < _MAX_TOOLS and excerpts.name(tool)) or "other"
        notes.results[tool] = notes.results.get(tool, 0) + 1
        notes.turns += not turn.results
        turn.results += 1
        if message.is_error or (tool == "bash" and friction.hidden_failure(call.text, output)):
            notes.errors[tool] = notes.errors.get(tool, 0) + 1
            self._failure(entry, message, call, excerpts)
        elif notice := failures.cut_short(tool, output):
            said = excerpts.of(notice)
            turn.cut_short(Note("size", f"size: {tool}", tool, self._at(entry), excerpts.of(call.text), said))
        elif turn.open:
            turn.succeed(call, output, excerpts)
        if turn.open:
            for note in turn.settled():
                notes.add(note)

    def _failure(self, entry: Entry, message: Message, call: Call, excerpts: Excerpts) -> None:
        text, output = call.text[:_KEPT_CHARS], message.text
        if failures.is_answer(call.tool, text, output):
            return
        self.turn.failed = call
        if found := failures.failure(call.tool, text, output, excerpts):
            at = self._at(entry)
            waited = (at - (moment(call.at) or at)).total_seconds()
            seconds = max(0, waited if message.duration_ms is None else message.duration_ms / 1000)
            note = Note(found.kind, found.key, call.tool, at, excerpts.of(text), found.said, seconds=seconds)
            self.turn.fail(note, found.doubtful)
        else:
            self.turn.start(call, excerpts)

    def _prompt(self, entry: Entry, message: Message, excerpts: Excerpts) -> None:
        failed = self.turn.failed
        self._end_turn()
        if self.recent and (objection := corrections.objection(message.text)):
            said = excerpts.of(objection, 300)
            rule = (written := corrections.rule(said)) and corrections.respelled(written, self.recent)
            key = corrections.key(rule or said)
            if rule:
                self.notes.instruct(key)
            backing = corrections.quoted(said, self.recent) or failed
            if backing and corrections.stems(key):
                call = excerpts.of(backing.text)
                self.notes.add(Note("correction", key, backing.tool, self._at(entry), call, said, rule=rule))
        self.recent.clear()
