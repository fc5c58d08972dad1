"""`rsi export` and `rsi import`."""

import os
import shlex
from pathlib import Path
from urllib.parse import urlencode

import click

import rsi_hosts
from rsi_cli import output
from rsi_cli.api.client import Client
from rsi_cli.history import reading, sending, writing
from rsi_cli.project import layers, location
from rsi_cli.project.location import Project
from rsi_core.errors import Refused
from rsi_core.history.records import VERSION, History, checking
from rsi_core.settings.schema import resolve
from rsi_core.text import count
from rsi_core.text.masking import MASK

_path = click.argument("path", required=False, type=click.Path(path_type=Path))


def _library(here: Project) -> Path:
    return layers.library(here, resolve(layers.files(here)))


@click.command()
@_path
@click.option(
    "--evidence", is_flag=True, help="Add the digests, editors' prompts and transcripts of finished runs."
)
def export(path: Path | None, evidence: bool) -> None:
    """Write this project's adoptions and lessons to a folder or an archive.

    PATH is an archive if it ends in .tar.gz, .tgz, .tar or .zip. Default: the libraryDir setting.
    """
    here = location.find()
    target = path or _library(here)
    _check_place(here, target.resolve())
    client = sending.with_long_timeout(Client.connect())
    answer = client.read(f"/history?{urlencode({'project': here.key, 'evidence': evidence})}")
    with checking(f"The cluster's answer, read as a history of version {VERSION},"):
        history = History.model_validate_json(answer)
    history = writing.export(history, target)

    changes = [change for adoption in history.adoptions for change in adoption.changes]
    masked = {c.path for c in changes if any(file and MASK in file.text for file in (c.before, c.after))}
    if masked:
        output.progress(f"note: secrets are masked in the export's copies of {', '.join(sorted(masked))}")
    counts = {
        "adoptions": len(history.adoptions),
        "lessons": len(history.lessons),
        "runs": len(history.runs),
        "evidence": sum(len(run.evidence) for run in history.runs),
    }
    name = os.path.relpath(target) if path is None else str(path)
    to_commit = here.in_git and not writing.is_archive(target) and target.resolve().is_relative_to(here.root)
    data = {"path": str(target.resolve()), "version": VERSION, **counts}
    with_evidence = f", with {count(counts['evidence'], 'evidence file')}" if counts["evidence"] else ""
    output.result(
        data | {"next": f"{'git add' if to_commit else 'rsi import'} {shlex.quote(name)}"},
        f"{name} holds {count(counts['adoptions'], 'adoption')} and "
        f"{count(counts['lessons'], 'lesson')}{with_evidence}.",
    )


def _check_place(here: Project, target: Path) -> None:
    """A host would load the pages as prompts or skills, and the .gitattributes would apply to the project's files."""
    tops = [(here.folder / top).resolve() for layout in rsi_hosts.layouts() for top in layout.surface_tops]
    if any(target.is_relative_to(top) or top.is_relative_to(target) for top in tops):
        raise Refused(f"{target} holds the harness, or is part of it. Export into a folder of its own.")


@click.command("import")
@_path
def import_(path: Path | None) -> None:
    """Load an export, or pi-harness-rsi's library, into this project. Default: the libraryDir setting."""
    here = location.find()
    history, notes = reading.history_at(path or _library(here))
    added = sending.send(Client.connect(), here, history)
    added["notes"] = [*notes, *added["notes"]]
    for note in added["notes"]:
        output.progress(f"note: {note}")
    output.result({**added, "next": "rsi ledger"}, sending.summary(added))
