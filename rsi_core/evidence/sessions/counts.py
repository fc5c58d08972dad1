"""What has been counted in one session file so far, in bounded space."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime

from msgspec import Struct

from rsi_core.evidence.sessions.entries import Entry, key_of
from rsi_core.evidence.sessions.records import Incident, Session, Tally

_MAX_KEYS, _MAX_PER_KEY, _MAX_INSTRUCTIONS = 100, 3, 50
# These stand in for the kind of a line that has none, and for a kind that is not fit to be shown.
_DAMAGED, _OTHER = "(damaged)", "(other)"
_MAX_KINDS, _MAX_SKILLS = 20, 500
_NAME = re.compile(r"[A-Za-z][A-Za-z_./:-]{,59}")


class Counts(Struct):
    # By the name of the tool.
    results: dict[str, int] = {}
    errors: dict[str, int] = {}
    turns: int = 0
    commands: int = 0
    by_key: dict[str, list[Incident]] = {}
    instructions: list[str] = []
    skills: list[int] = []

    def add(self, incident: Incident) -> None:
        if incident.key not in self.by_key and len(self.by_key) >= _MAX_KEYS:
            del self.by_key[min(self.by_key, key=lambda key: sum(map(_worth, self.by_key[key])))]
        alike = self.by_key.setdefault(incident.key, [])
        if len(alike) == _MAX_PER_KEY:
            last = alike.pop()
            times = last.times + incident.times
            seconds = (last.seconds * last.times + incident.seconds * incident.times) / times
            incident = replace(
                last if last.fix and not incident.fix else incident, times=times, seconds=seconds
            )
        alike.append(incident)

    def add_instruction(self, key: str) -> None:
        self.instructions = list(dict.fromkeys([*self.instructions, key]))[-_MAX_INSTRUCTIONS:]

    def add_skills(self, names: Iterable[str]) -> None:
        self.skills = list(dict.fromkeys([*self.skills, *map(key_of, names)]))[:_MAX_SKILLS]

    def session(self, its_id: str, host: str, started: datetime, unsettled: list[Incident]) -> Session:
        tools = {tool: Tally(results, self.errors.get(tool, 0)) for tool, results in self.results.items()}
        incidents = [*(incident for alike in self.by_key.values() for incident in alike), *unsettled]
        incidents.sort(key=lambda incident: (incident.at, incident.key))
        incidents = [one if one.session == its_id else replace(one, session=its_id) for one in incidents]
        return Session(
            its_id,
            host,
            started,
            tools,
            incidents,
            self.turns,
            self.instructions,
            commands=self.commands,
            skills=self.skills,
        )


def _worth(incident: Incident) -> int:
    return incident.times + bool(incident.fix or incident.rule)


class Skipped(Struct):
    """The lines that could not be understood."""

    by_kind: dict[str, int] = {}
    understood: int = 0
    has_reply: bool = False

    def note(self, entry: Entry | None) -> None:
        """Takes each line that is not blank. One that is not even a line of the host's format has no entry."""
        if entry and not entry.unknown:
            self.understood += 1
            self.has_reply |= entry.role == "agent"
            return
        kind = _DAMAGED if not entry else entry.unknown if _NAME.fullmatch(entry.unknown) else _OTHER
        kind = kind if kind in self.by_kind or len(self.by_kind) < _MAX_KINDS else _OTHER
        self.by_kind[kind] = self.by_kind.get(kind, 0) + 1

    @property
    def hides_session(self) -> bool:
        """Whether no reply of the agent was understood, and a third or more of the lines were skipped."""
        return bool(self.by_kind) and not self.has_reply and 2 * sum(self.by_kind.values()) >= self.understood


def total_skipped(counts: Iterable[Mapping[str, int]]) -> dict[str, int]:
    """The most frequent kind first."""
    found: Counter[str] = Counter()
    for each in counts:
        found.update(each)
    return dict(found.most_common())
