"""What has been counted in one file so far, in bounded space."""

from datetime import datetime

from msgspec import Struct, structs

from rsi_core.evidence.sessions.records import Incident, Kind, Session, Tally
from rsi_core.harness.layout import HostName

_MAX_KEYS, _MAX_PER_KEY, _MAX_INSTRUCTIONS = 100, 3, 50


class Note(Struct, gc=False):
    """An incident that later entries may still add to."""

    kind: Kind
    key: str
    tool: str
    at: datetime
    call: str
    said: str
    fix: str | None = None
    seconds: float = 0
    between: str | None = None
    rule: str | None = None
    times: int = 1


class Notes(Struct):
    results: dict[str, int] = {}
    errors: dict[str, int] = {}
    turns: int = 0
    by_key: dict[str, list[Note]] = {}
    instructions: list[str] = []

    def add(self, note: Note) -> None:
        if note.key not in self.by_key and len(self.by_key) >= _MAX_KEYS:
            del self.by_key[min(self.by_key, key=lambda key: sum(map(_worth, self.by_key[key])))]
        alike = self.by_key.setdefault(note.key, [])
        if len(alike) == _MAX_PER_KEY:
            last = alike.pop()
            times = last.times + note.times
            seconds = (last.seconds * last.times + note.seconds * note.times) / times
            note = structs.replace(last if last.fix and not note.fix else note, times=times, seconds=seconds)
        alike.append(note)

    def instruct(self, key: str) -> None:
        self.instructions = list(dict.fromkeys([*self.instructions, key]))[-_MAX_INSTRUCTIONS:]

    def session(self, its_id: str, host: HostName, started: datetime, unsettled: list[Note]) -> Session:
        notes = [*(note for alike in self.by_key.values() for note in alike), *unsettled]
        return Session(
            id=its_id,
            host=host,
            started=started,
            tools={
                tool: Tally(results=results, errors=self.errors.get(tool, 0))
                for tool, results in self.results.items()
            },
            incidents=[
                Incident(session=its_id, **structs.asdict(note))
                for note in sorted(notes, key=lambda note: (note.at, note.key))
            ],
            turns=self.turns,
            instructions=self.instructions,
        )


def _worth(note: Note) -> int:
    return note.times + bool(note.fix or note.rule)
