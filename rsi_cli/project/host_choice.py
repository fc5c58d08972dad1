"""Choosing the host of a checkout, saying why, and asking if that is unclear."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import click

from rsi_cli import output, terminal
from rsi_cli.project import host, user_settings
from rsi_cli.project.host_evidence import LocalEvidence
from rsi_core.errors import SettingsError, UsageError
from rsi_hosts import choice
from rsi_hosts.choice import Choice
from rsi_hosts.own_files import OwnFiles

# Gives the project's keys in the ledger. Finding them starts git, and most projects need no more than their settings.
Keys = Callable[[], Sequence[str]]


def choose(files: OwnFiles, keys: Keys) -> Choice:
    """A command chooses once for each project, and so says why, or asks, only once."""
    state = host.state()
    if files.folder not in state.chosen:
        found = _likeliest(files, keys, strict=state.need in ("runs", "runs_many"))
        if state.need == "runs" and found.equals:
            found = _ask(found)
        elif state.need in ("runs", "reads") and found.reason:
            output.progress(f"note: {found.explained}")
        state.chosen[files.folder] = found
    return state.chosen[files.folder]


def _likeliest(files: OwnFiles, keys: Keys, *, strict: bool) -> Choice:
    """Unless `strict`, a mistake in the settings is passed over: commands such as `stop` must go on working."""
    if named := host.named():
        return Choice(named)
    for setting in (partial(choice.stated, files), user_settings.host):
        with suppress(*(() if strict else (SettingsError,))):
            if named := setting():
                return Choice(named)
    return choice.infer(files, LocalEvidence(files.folder, keys))


def _ask(found: Choice) -> Choice:
    unclear = f"This project could run on {choice.either(found.equals)}."
    keep = "`rsi init --host NAME` saves the choice."
    if not terminal.is_present() or output.wants_json() or click.get_current_context().params.get("yes"):
        raise UsageError(f"{unclear} Name one with --host. {keep}")
    output.progress(f"{unclear} {keep}")
    hosts = click.Choice(found.equals, case_sensitive=False)
    return Choice(click.prompt("Which host", type=hosts, err=True), "you chose it")
