"""The registry of hosts: the agent programs whose harness rsi improves. Other packages reach a host only from here.

A host is a folder with one module for each member of `Host`. A module is imported when it is first used.
"""

import json
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rsi_core.errors import UsageError
from rsi_core.harness.layout import HostName, Layout

if TYPE_CHECKING:
    from rsi_core.harness.surface import Surface
    from rsi_hosts.events import Events
    from rsi_hosts.protocol import Install, Launcher, Loading, Login, Worker
    from rsi_hosts.scripting import Scripting
    from rsi_hosts.sessions import Sessions

HOSTS = {
    "pi": "rsi_hosts.pi",
    "omp": "rsi_hosts.omp",
    "claude": "rsi_hosts.claude",
    "codex": "rsi_hosts.codex",
}
# Stored data and requests that name no host mean this one, as does a project that shows no sign of any.
DEFAULT = "pi"


def _member(module: str, name: str) -> Any:
    return property(lambda host: getattr(import_module(f"{host.package}.{module}"), name))


class Host:
    layout: Layout = _member("layout", "LAYOUT")
    install: "Install" = _member("install", "INSTALL")
    login: "Callable[[Worker], Login]" = _member("login", "Login")
    launcher: "Callable[[Worker], Launcher]" = _member("launch", "Launcher")
    loading: "Loading" = _member("loading", "LOADING")
    events: "type[Events]" = _member("events", "EVENTS")
    sessions: "Callable[[Path], Sessions]" = _member("sessions", "SESSIONS")
    scripting: "Scripting" = _member("scripting", "SCRIPTING")

    def __init__(self, name: HostName, package: str) -> None:
        self.name, self.package = name, package


# In a run with --fake, this agent takes the place of the run's host. No project can choose it, and it is not installed.
FAKE = Host("fake", "rsi_hosts.fake")


def get(name: HostName | None) -> Host:
    name = DEFAULT if name is None else name
    if name not in HOSTS:
        raise UsageError(f"There is no host {name!r:.60}. The hosts are: {', '.join(HOSTS)}.")
    return Host(name, HOSTS[name])


def events_of(name: HostName, fake: bool) -> "type[Events]":
    """The adapter for the events that a run's agents print."""
    return (FAKE if fake else get(name)).events


def layout_of(name: HostName | None) -> Layout:
    return get(name).layout


def layouts() -> list[Layout]:
    """The default host comes last, so that a sign of any other counts first."""
    return [layout_of(name) for name in sorted(HOSTS, key=lambda name: name == DEFAULT)]


def parse_surface(data: bytes) -> "Surface":
    """A stored surface names its host, and gets that host's layout here."""
    from rsi_core.harness.surface import Surface

    stored = json.loads(data)
    layout = layout_of(stored.get("host")).preferring(stored.get("shared", ()))
    return Surface.model_validate(stored | {"layout": layout})
