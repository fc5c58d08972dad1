"""Choosing a host where no flag or variable names one. The CLI does so for a checkout, and a worker for a URL."""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import rsi_hosts
from rsi_core.errors import SettingsError, UsageError
from rsi_core.harness.layout import HostName, Layout
from rsi_core.settings import places
from rsi_core.text import advice, one_line
from rsi_hosts.own_files import OwnFiles


@dataclass(frozen=True)
class Choice:
    host: HostName
    # Completes "Using HOST, because". It is None where a setting names the host.
    reason: str | None = None
    # If the choice is unclear: all the hosts that fit equally well, `host` among them.
    equals: tuple[HostName, ...] = ()
    # Nothing speaks for any host.
    by_default: bool = False
    # Neither a setting nor an earlier run ties the project to the host.
    is_guess: bool = False

    @property
    def explained(self) -> str:
        if others := [host for host in self.equals if host != self.host]:
            return f"using {self.host}, although {either(others)} would fit as well; {advice.OTHER_HOST}"
        return f"using {self.host}, because {self.reason}; {advice.OTHER_HOST}"


class Evidence(ABC):
    """What is known besides the project's files. Each fact is asked for only if it is needed, since some are slow."""

    @abstractmethod
    def first_run(self) -> HostName | None:
        """The host of the project's first run in the ledger."""

    @abstractmethod
    def installed(self) -> Collection[HostName]:
        """On the user's machine, if that is known."""

    @abstractmethod
    def served(self) -> Collection[HostName]:
        """By the workers of a shared cluster."""

    @abstractmethod
    def configured(self) -> Collection[HostName]:
        """The hosts in whose files the user keeps settings for rsi."""

    def with_sessions(self, hosts: Sequence[HostName]) -> list[HostName]:
        """Those of the hosts that have recorded a session in the project, the latest first."""
        return []


def checked(name: object, source: str) -> HostName:
    host = name.strip().lower() if isinstance(name, str) else None
    if host not in rsi_hosts.HOSTS:
        raise SettingsError(f'{source} should be {either(rsi_hosts.HOSTS)}, not "{one_line(str(name), 60)}"')
    return host


def named_in(values: Mapping[str, object] | None, source: str) -> HostName | None:
    """The setting `host`."""
    name = (values or {}).get("host")
    return None if name is None or not str(name).strip() else checked(name, f'{source}: "host"')


def others(team: Iterable[str], own: HostName | None, source: str = "the settings") -> list[HostName]:
    """The hosts that the setting `hosts` names besides a run's own."""
    named = (checked(name, f'{source}: each of "hosts"') for name in team)
    return [host for host in dict.fromkeys(named) if host != own]


def on_path(variables: Mapping[str, str]) -> list[HostName]:
    """The hosts whose programs a shell with these variables would find."""
    hosts, path = map(rsi_hosts.get, rsi_hosts.HOSTS), variables.get("PATH", os.defpath)
    return [host.name for host in hosts if shutil.which(host.install.wanted(variables), path=path)]


def either(hosts: Iterable[HostName]) -> str:
    *others, last = hosts
    return f"{', '.join(others)} or {last}" if others else last


def stated(files: OwnFiles) -> HostName | None:
    """The host that a project's settings name, or in whose folder they lie."""
    for file in (files.neutral, *files.of_hosts):
        if host := named_in(file.read(), file.source):
            return host
    return next((file.host for file in files.of_hosts), None)


def all_stated(files: OwnFiles) -> list[HostName]:
    """The host that a project's settings name, and those of its team."""
    return list(dict.fromkeys(filter(None, (stated(files), *_team(files)))))


def with_signs(files: OwnFiles) -> list[HostName]:
    """The hosts whose folder or usual rules file the project has. They are the same on every machine."""
    return [host for host in rsi_hosts.HOSTS if _signs(rsi_hosts.layout_of(host), files)] or [
        rsi_hosts.DEFAULT
    ]


def to_lint(files: OwnFiles, flag: HostName | None) -> tuple[list[HostName], bool]:
    """The hosts whose harnesses are linted, and whether the user or the settings have named them."""
    named = [flag] if flag else all_stated(files)
    return named or with_signs(files), bool(named)


def infer(files: OwnFiles, evidence: Evidence) -> Choice:
    """For a project whose settings name no host. If they list its team's hosts, the choice is among those."""
    team = _team(files)
    if (used := _already_used(files, evidence)) and (not team or used.host in team):
        return used
    hosts, reasons = team or list(rsi_hosts.HOSTS), []
    for fitting, reason in _tests(files, evidence):
        if len(hosts) > 1 and 0 < len(left := fitting(hosts)) < len(hosts):
            hosts = left
            reasons.append(reason)
    host = next(host for host in (*team, rsi_hosts.DEFAULT, *hosts) if host in hosts)
    said = [reason(host) for reason in reasons]
    if team:
        return Choice(host, " and ".join(['"hosts" names it', *said]))
    if not said and not evidence.installed():
        return Choice(host, "no host is installed, and nothing in the project points to one", by_default=True)
    # The default wins over the other hosts that hold rsi's files, and over any that is not installed.
    rivals = [other for other in hosts if other not in _holding_rsi_files()]
    is_clear = len(hosts) == 1 or (host == rsi_hosts.DEFAULT and not set(rivals) & set(evidence.installed()))
    return Choice(
        host,
        " and ".join(said) or "it is the default",
        () if is_clear else tuple(each for each in rsi_hosts.HOSTS if each in hosts),
        is_guess=True,
    )


def _team(files: OwnFiles) -> list[HostName]:
    """The setting `hosts`. The commands that use the settings report a mistake in them."""
    from rsi_core.settings.schema import Layer, resolve  # Slow to import, and most commands choose no host.

    with suppress(SettingsError):
        named = resolve(
            [Layer(source=files.neutral.source, values=files.neutral.read() or {})]
        ).settings.hosts
        return [host for host in named if host in rsi_hosts.HOSTS]
    return []


def unasked(found: Choice) -> Choice:
    """For a repository of a list, or by URL, where nobody can be asked. The default host breaks a tie that it is in."""
    if found.equals and found.host != rsi_hosts.DEFAULT:
        raise UsageError(
            f"This repository could run on {either(found.equals)}.",
            terminal="Name one with --host.",
            page='Name one as "host" in its settings.',
        )
    return found


def workable(found: Choice, has_model: Callable[[HostName], bool | None]) -> Choice:
    """Where nobody can be asked, a guess gives way to the default host if only that one can call the model.

    `has_model` returns None if it cannot tell.
    """
    default = rsi_hosts.DEFAULT
    if found.is_guess and found.host != default and has_model(found.host) is False and has_model(default):
        return Choice(default, f"{found.host} lacks the key or the model for this run")
    return found


def _holding_rsi_files() -> list[HostName]:
    return [layout.host for layout in rsi_hosts.layouts() if layout.holds_rsi_files]


def _already_used(files: OwnFiles, evidence: Evidence) -> Choice | None:
    """The hosts that hold rsi's files never needed a setting. A project that ran on one stays, whatever else it has."""
    holders = _holding_rsi_files()
    for layout in map(rsi_hosts.layout_of, holders):
        if layout.is_used_in(files.folder):
            return Choice(layout.host, f"the project has {layout.folder}/")
    if used := evidence.with_sessions(holders):
        return Choice(used[0], "it has recorded sessions in this project")
    if (first := evidence.first_run()) in rsi_hosts.HOSTS:
        return Choice(first, "the project's first run was on it")
    if os.path.isdir(files.folder / places.OLD_LIBRARY) and rsi_hosts.DEFAULT in evidence.installed():
        return Choice(rsi_hosts.DEFAULT, f"the project has {places.OLD_LIBRARY}/")
    return None


def _tests(
    files: OwnFiles, evidence: Evidence
) -> Iterator[tuple[Callable[[list[HostName]], list[HostName]], Callable[[HostName], str]]]:
    """Each test keeps the hosts that pass it, unless none does, and says why a host passed."""

    def among(fact: Callable[[], Collection[HostName]]) -> Callable[[list[HostName]], list[HostName]]:
        return lambda hosts: sorted(set(fact()) & set(hosts), key=hosts.index)

    def signs(host: HostName) -> set[str]:
        return _signs(rsi_hosts.layout_of(host), files)

    def best_signed(hosts: list[HostName]) -> list[HostName]:
        found = {host: signs(host) for host in hosts}
        return [host for host in hosts if not any(found[host] < other for other in found.values())]

    yield evidence.with_sessions, lambda _: "it has recorded sessions in this project"
    yield among(evidence.configured), lambda _: "your settings for rsi are in its files"
    yield among(evidence.served), lambda _: "the cluster's workers have it"
    yield among(evidence.installed), lambda _: "it is installed"
    yield best_signed, lambda host: f"the project has {', '.join(sorted(signs(host)))}"


def _signs(layout: Layout, files: OwnFiles) -> set[str]:
    """Several hosts have the same rules file, so a host's folder counts on top of that."""
    found = {f"{layout.folder}/"} if layout.is_used_in(files.folder) else set()
    return found | ({layout.default_rules} if os.path.lexists(files.folder / layout.default_rules) else set())
