"""Sending a history to the cluster, and offering that when a project contains one."""

import os
from dataclasses import replace
from pathlib import Path

import click

from rsi_cli import output, terminal
from rsi_cli.api import uploads
from rsi_cli.api.client import Client
from rsi_cli.history.reading import history_at
from rsi_cli.project import layers
from rsi_cli.project.location import Project
from rsi_core.errors import RsiError, Unreachable
from rsi_core.history.records import History
from rsi_core.text import count
from rsi_core.wire.requests import Import
from rsi_core.wire.views import Imported


def with_long_timeout(client: Client) -> Client:
    """A busy cluster needs minutes for a history that is near the size limits."""
    return replace(client, timeout=900)


def send(client: Client, here: Project, history: History) -> Imported:
    sha = uploads.send(client, history.model_dump_json().encode())
    request = Import(project=here.key, subdir=here.subdir, history=sha, layers=layers.files(here))
    added: Imported = with_long_timeout(client).post("/history", request.model_dump(), repeatable=True)
    return added


def summary(added: Imported) -> str:
    counts = {
        "adoption": added["adoptions"],
        "lesson": added["lessons"],
        "run": added["runs"],
        "evidence file": added["evidence"],
        "update": added["updates"],
    }
    listed = ", ".join(count(number, noun) for noun, number in counts.items() if number)
    return f"Imported {listed}." if listed else "The ledger has all of it already."


def offer(client: Client, here: Project, library: Path, ask: bool) -> None:
    """Offer the import before a project's first run. A library that cannot be imported does not stop the run."""
    name = os.path.relpath(library)
    try:
        history, notes = history_at(library)
        if not (history.adoptions or history.lessons):
            return
        found = f"{name} holds {count(len(history.adoptions), 'adoption')} and {count(len(history.lessons), 'lesson')}"
        if not (ask and terminal.is_present() and client.get("/me")["role"] in ("maintainer", "admin")):
            output.progress(f"note: {found}, which a maintainer can load with `rsi import`")
        elif click.confirm(f"{found}. Import them before this first run?", err=True):
            added = send(client, here, history)
            for line in (*(f"note: {note}" for note in (*notes, *added["notes"])), summary(added)):
                output.progress(line)
    except Unreachable:
        raise
    except (RsiError, OSError) as error:
        output.progress(f"note: `rsi import` would refuse {name}: {error}")
