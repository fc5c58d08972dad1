"""Putting files together as sessions, so that nothing counts twice."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from msgspec import Struct, structs

from rsi_core.evidence.sessions.counts import total_skipped
from rsi_core.evidence.sessions.records import Session, Tally


class Recording(Struct, frozen=True, array_like=True, gc=False):
    """One file, and the files of its subagents."""

    own: Session
    # The bytes that have been read.
    size: int
    origin: datetime | None
    # For a fork: its copy of the parent, which it lacks if that copy may be `foreign` to the project.
    history: Session | None
    foreign: bool
    subagents: tuple[Session, ...] = ()
    # Whether the file is of an unknown version, of which nothing useful was understood.
    unreadable: bool = False
    # The keys of its messages in 8 bytes each, and a checksum of those that were left out as copies.
    keys: bytes = b""
    copied: int = 0
    # Whether it has keys, but no message of the agent that is not a copy.
    idle: bool = False


def sessions(recordings: Iterable[Recording]) -> list[Session]:
    """Oldest first. Each recording must be of another session."""
    ordered = sorted(recordings, key=lambda found: (found.own.started, found.own.id))
    counted, merged = {found.own.id for found in ordered}, []
    # A fork's history counts only when the original is gone, and then only for the first fork.
    origins = {found.origin for found in ordered if not found.history}
    for found in ordered:
        if found.history and found.origin not in origins and found.history.id not in counted:
            merged.append(found.history)
            counted.add(found.history.id)
        origins.add(found.origin)
        # A fork gets copies of the subagents' files too.
        children = {child.id: child for child in found.subagents if child.id not in counted}
        counted.update(children)
        session = _with_subagents(found.own, list(children.values())) if children else found.own
        if session.tools or not found.idle:
            merged.append(session)
    return sorted(merged, key=lambda session: (session.started, session.id))


def _with_subagents(parent: Session, children: list[Session]) -> Session:
    tools, incidents = dict(parent.tools), list(parent.incidents)
    for child in children:
        for tool, tally in child.tools.items():
            known = tools.get(tool, Tally())
            tools[tool] = Tally(results=known.results + tally.results, errors=known.errors + tally.errors)
        # A subagent's prompts come from its parent, so none is a correction by the user.
        incidents += [
            replace(incident, session=parent.id)
            for incident in child.incidents
            if incident.kind != "correction"
        ]
    incidents.sort(key=lambda incident: incident.at)
    turns = parent.turns + sum(child.turns for child in children)
    commands = parent.commands + sum(child.commands for child in children)
    lines = total_skipped(each.skipped for each in (parent, *children))
    skills = [key for each in (parent, *children) for key in each.skills]
    return structs.replace(
        parent, tools=tools, incidents=incidents, turns=turns, skipped=lines, commands=commands, skills=skills
    )
