"""What the steps need of a host."""

import socket
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from rsi_core.metering.prices import Prices
from rsi_worker.process.processes import Program
from rsi_worker.sandbox.box import Box


@dataclass(frozen=True)
class Route:
    """How the gateway reaches a provider."""

    api: str
    base_url: str
    key: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    proxy: str | None = field(repr=False)
    # Whether the provider takes a limit on a call's output.
    limitable: bool

    @property
    def secrets(self) -> list[str]:
        """Any header can hold one, alone or after a scheme such as Bearer."""
        values = [self.key, *self.headers.values()]
        return [*values, *(value.rpartition(" ")[2] for value in values)]


@dataclass(frozen=True)
class Model:
    provider: str
    id: str
    prices: Prices
    context_window: int
    max_tokens: int
    # Its dollars are notional.
    subscription: bool = False
    # None if its calls cannot pass the gateway.
    route: Route | None = None
    # The level that the host would start it on.
    thinking: str = "off"

    @property
    def name(self) -> str:
        return f"{self.provider}/{self.id}"


@dataclass(frozen=True)
class Door:
    """How an agent reaches the gateway."""

    url: str
    token: str
    # Takes the socket that listens in the agent's own network, if it has one.
    listen_on: Callable[[socket.socket], None] | None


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

    def program(self, invocation: Invocation, box: Box, door: Door | None) -> Program:
        """The program that runs the agent in `box`, and prints events that `Trajectory` reads.

        Without a `door`, the agent calls its provider itself.
        """

    def rehearsal(self, box: Box, door: Door, model: Model, *, extensions: bool) -> Program:
        """The host on the box's harness, as in a probe, with a trivial prompt and nothing of the user's.

        It prints a `Listing`, and posts to `/chat/completions` under the door's address, for the made-up `model`.
        `extensions` says whether the project's own are loaded.
        """
