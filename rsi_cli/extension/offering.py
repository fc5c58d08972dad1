"""Offering the `/rsi` command and the skill. They lie outside the project, so --yes does not allow writing them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from rsi_cli.extension.copies import Copy
from rsi_core.errors import Refused


def offer(
    copies: Sequence[Copy], wanted: Mapping[str, bool | None], project: Path, asking: bool
) -> list[str]:
    """Returns notes. `wanted` has each kind's flag, and any flag answers the question. An outdated copy is renewed."""
    notes, copies = [], [copy for copy in copies if wanted[copy.kind] is not False]
    inside = [copy for copy in copies if copy.kind == "skill" and _is_harness(copy, project)]
    if any(wanted[copy.kind] for copy in inside):
        raise Refused(f"{inside[0].path} lies in the project, where probes would get it. Nothing was added.")
    absent = [
        copy for copy in copies if copy.state == "absent" and not wanted[copy.kind] and copy not in inside
    ]
    asked = asking and bool(absent) and all(flag is None for flag in wanted.values())
    agreed = asked and click.confirm(_question(absent))
    for copy in copies:
        if wanted[copy.kind] or copy.state == "stale" or (agreed and copy in absent):
            if copy.state != "current":
                copy.install()
                notes.append(f"Wrote {copy.path}: {copy.host} has {copy.title} from its next start.")
        elif copy in absent and not asked:
            notes.append(f"`rsi init --{copy.kind}` gives {copy.host} {copy.title}.")
    return notes


def _is_harness(copy: Copy, project: Path) -> bool:
    return copy.path.resolve().is_relative_to(project.resolve())


def _question(copies: Sequence[Copy]) -> str:
    titles = " and ".join(dict.fromkeys(copy.title for copy in copies))
    hosts = " and ".join(dict.fromkeys(copy.host for copy in copies))
    paths = ", ".join(str(copy.path) for copy in copies)
    return f"Give {hosts} {titles}, for all your projects? That writes {paths}"
