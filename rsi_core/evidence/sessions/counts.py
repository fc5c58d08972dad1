"""What has been counted in one session file so far, in bounded space."""

from dataclasses import replace
from datetime import datetime

from msgspec import Struct

from rsi_core.evidence.sessions.records import Incident, Session, Tally

_MAX_KEYS, _MAX_PER_KEY, _MAX_INSTRUCTIONS = 100, 3, 50


class Counts(Struct):
    # By the name of the tool.
    results: dict[str, int] = {}
    errors: dict[str, int] = {}
    turns: int = 0
    commands: int = 0
    by_key: dict[str, list[Incident]] = {}
    instructions: list[str] = []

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

    def session(self, its_id: str, host: str, started: datetime, unsettled: list[Incident]) -> Session:
        tools = {tool: Tally(results, self.errors.get(tool, 0)) for tool, results in self.results.items()}
        incidents = [*(incident for alike in self.by_key.values() for incident in alike), *unsettled]
        incidents.sort(key=lambda incident: (incident.at, incident.key))
        incidents = [one if one.session == its_id else replace(one, session=its_id) for one in incidents]
        return Session(
            its_id, host, started, tools, incidents, self.turns, self.instructions, commands=self.commands
        )


def _worth(incident: Incident) -> int:
    return incident.times + bool(incident.fix or incident.rule)
