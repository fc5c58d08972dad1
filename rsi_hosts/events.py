"""The base of each host's `events` adapter, which turns the JSON lines that a run prints into a trajectory."""

import json
from abc import ABC, abstractmethod
from typing import Any, ClassVar

from rsi_core.trajectory import Trajectory, Usage


class Events(ABC):
    # The types of event that only repeat what others say. They are read, but not stored.
    redundant: ClassVar[frozenset[str]] = frozenset()

    def __init__(self) -> None:
        self.trajectory = Trajectory()
        # The events to store, as they were printed. `parse` gives the same trajectory from them.
        self.kept = bytearray()

    @classmethod
    def parse(cls, stored: bytes) -> Trajectory:
        events = cls()
        for line in stored.split(b"\n"):
            events.feed(line + b"\n")
        return events.trajectory

    def feed(self, line: bytes) -> Usage | None:
        """Takes one line of output. Returns the usage of the model call that it ends, if it ends one."""
        try:
            event = json.loads(line)
            if event["type"] not in self.redundant:
                self.kept += line
            usage = self.read(event)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            # Extensions and the agent's own commands can print here too.
            return None
        self.trajectory.usd += usage.usd if usage else 0
        return usage

    @abstractmethod
    def read(self, event: dict[str, Any]) -> Usage | None:
        """Adds one event to the trajectory, and returns what `feed` returns. A malformed event may raise."""
