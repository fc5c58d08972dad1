"""The registry of hosts: the agent programs whose harness rsi improves. Other packages reach a host only from here.

A host is a folder with one module for each member of `Host`. A module is imported when it is first used.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from rsi_core.errors import UsageError
from rsi_core.harness.layout import HostName, Layout

if TYPE_CHECKING:
    from rsi_core.harness.surface import Surface
    from rsi_hosts.events import Events
    from rsi_hosts.protocol import Install, Launcher, Loading, Login, Worker
    from rsi_hosts.sessions import Sessions

HOSTS = {
    "pi": "rsi_hosts.pi",
    "omp": "rsi_hosts.omp",
}
# Stored data and requests that name no host mean this one, as does a project that shows no sign of any.
DEFAULT = "pi"


@dataclass(frozen=True)
class Host:
    name: HostName
    package: str

    @property
    def layout(self) -> Layout:
        return cast("Layout", self._module("layout").LAYOUT)

    @property
    def events(self) -> "type[Events]":
        return cast("type[Events]", self._module("events").EVENTS)

    @property
    def sessions(self) -> "Callable[[Path], Sessions]":
        return cast("Callable[[Path], Sessions]", self._module("sessions").SESSIONS)

    @property
    def install(self) -> "Install":
        return cast("Install", self._module("install").INSTALL)

    @property
    def loading(self) -> "Loading":
        return cast("Loading", self._module("loading").LOADING)

    def login(self, worker: "Worker") -> "Login":
        return cast("Login", self._module("login").Login(worker))

    def launcher(self, worker: "Worker") -> "Launcher":
        return cast("Launcher", self._module("launch").Launcher(worker))

    def _module(self, name: str) -> Any:
        return import_module(f"{self.package}.{name}")


# In a run with --fake, this agent takes the place of the run's host. No project can choose it, and it is not installed.
FAKE = Host("fake", "rsi_hosts.fake")


def get(name: HostName) -> Host:
    if name not in HOSTS:
        raise UsageError(f"There is no host {name!r:.60}. The hosts are: {', '.join(HOSTS)}.")
    return Host(name, HOSTS[name])


def or_default(name: HostName | None) -> Host:
    return get(DEFAULT if name is None else name)


def events_of(name: HostName, fake: bool) -> "type[Events]":
    """The adapter for the events that a run's agents print."""
    return (FAKE if fake else get(name)).events


def every() -> list[Host]:
    """The default host comes last, so that a sign of any other counts first."""
    return [get(name) for name in sorted(HOSTS, key=lambda name: name == DEFAULT)]


def layout_of(name: HostName | None) -> Layout:
    return or_default(name).layout


def layouts() -> list[Layout]:
    return [host.layout for host in every()]


def detect(project: Path, has_settings: Callable[[Layout], bool]) -> HostName | None:
    """The host whose folder the project has. Among several, one that holds rsi's settings comes first."""
    present = [layout for layout in layouts() if layout.is_used_in(project)]
    return next(filter(has_settings, present), present[0]).host if present else None


def parse_surface(data: bytes) -> "Surface":
    """A stored surface names its host, and gets that host's layout here."""
    from rsi_core.harness.surface import Surface

    return Surface.parse(data, layout_of)
