"""The host that a command is told to work with. `host_choice` chooses one where it is not told."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import click

import rsi_hosts
from rsi_core.harness.layout import HostName, Layout
from rsi_core.wire.views import ProjectView
from rsi_hosts import choice
from rsi_hosts.choice import Choice
from rsi_hosts.own_files import OwnFiles

OVERRIDE = "PI_HARNESS_HOST_OVERRIDE"
# The extension sets it for the commands that it starts.
RUNNING = "RSI_RUNNING_HOST"
# A command that runs a host asks if the choice is unclear, but not about each project of a list. One that only reads
# a host's files says which it took. Any other takes the likeliest in silence.
Need = Literal["runs", "runs_many", "reads"]


@dataclass
class CommandState:
    """What the running command needs of a host, and has chosen so far. Its option `--host` sets `flag` and `need`."""

    flag: HostName | None = None
    need: Need | None = None
    # What the ledger has under a project's key. None where no cluster has been used.
    look_up: Callable[[str], ProjectView | None] = lambda _key: None
    chosen: dict[Path, Choice] = field(default_factory=dict)


def state() -> CommandState:
    context = click.get_current_context(silent=True)
    found: CommandState = context.meta.setdefault("rsi.host", CommandState()) if context else CommandState()
    return found


def named() -> HostName | None:
    """The host that the flag or the environment names: by the override, or as the one that runs this command."""
    if flag := state().flag:
        return flag
    variable = next((name for name in (OVERRIDE, RUNNING) if os.environ.get(name, "").strip()), None)
    return choice.checked(os.environ[variable], variable) if variable else None


def of_sessions() -> HostName | None:
    """The host to whose sessions the flag or the override confines a command. Otherwise those of all hosts count."""
    return named() if state().flag or os.environ.get(OVERRIDE, "").strip() else None


def with_flag(command: str) -> str:
    """A command to suggest next, with the --host that this one was given. Options go before a task."""
    words, flag = command.split(" ", 2), state().flag
    return " ".join([*words[:2], "--host", flag, *words[2:]]) if flag else command


def is_set_up(folder: Path) -> bool:
    return OwnFiles(folder).is_set_up


def installed() -> list[HostName]:
    return choice.on_path(os.environ)


def layout_of(host: HostName) -> Layout:
    """The host's layout, with the names of rules files that the user's own settings add."""
    usual = rsi_hosts.layout_of(host)
    names = usual.users_fallbacks(agent_folder(host))
    return replace(usual, fallback_names=names) if names else usual


def agent_folder(host: HostName) -> Path:
    return Path(rsi_hosts.layout_of(host).agent_folder(os.environ)).expanduser()
