"""What the steps need of a host."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from rsi_worker.box import Box
from rsi_worker.processes import Program


@dataclass(frozen=True)
class Model:
    # As `provider/id`.
    name: str
    priced: bool


@dataclass(frozen=True)
class Invocation:
    model: str
    prompt: str
    tools: Sequence[str]
    # An editor's. With one, the host must load no harness at all; without, only the workspace's.
    system_prompt: str | None = None


class Host(Protocol):
    def version(self) -> str:
        """Raises MissingProgram if the host cannot run."""

    def model(self, wanted: str | None) -> Model:
        """The model that a name stands for, or the default one. Raises if it cannot be called."""

    def program(self, invocation: Invocation, box: Box) -> Program:
        """The program that runs the agent in `box`, and prints events that `Transcript` reads."""
