"""Judging a project's adoptions by the sessions that came after them. Only the verdicts leave this machine."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache

import rsi_hosts
from rsi_cli.api.client import Client
from rsi_cli.project import checkout
from rsi_cli.project.location import Project
from rsi_cli.sessions import news
from rsi_core.errors import Forbidden, RsiError
from rsi_core.evidence.sessions import outcomes
from rsi_core.evidence.sessions.records import Aim, Session
from rsi_core.harness import diffs
from rsi_core.harness.layout import HostName
from rsi_core.harness.surface import Surface
from rsi_core.wire.requests import Judgement, Judgements
from rsi_core.wire.views import ProjectView, Watched

_AT_ONCE = 10_000


def fetch_project(client: Client, here: Project) -> ProjectView:
    """The mode is also saved, so that the end of a session can tell whether to start a cluster."""
    found: ProjectView = client.get("/project", project=here.key)
    with news.mailbox(here) as box:
        box.mode = found["mode"]
    return found


def judge(client: Client, here: Project, sessions: Sequence[Session]) -> ProjectView:
    """Returns the project with the adoptions that this checkout holds."""
    found, surface = fetch_project(client, here), checkout.surface_of(here)
    surface_of = cache(lambda host: surface if host == surface.host else _surface_if_readable(here, host))
    fresh: list[Judgement] = []
    for watched in found["watched"]:
        if diffs.holds(surface, signs := watched["signs"]):
            # The sessions of a host that does not load a change say nothing about it.
            hosts = {host for host in {one.host for one in sessions} if diffs.holds(surface_of(host), signs)}
            fresh += _new(watched, [one for one in sessions if one.host in hosts], _arrival(here, watched))
    if fresh:
        report = Judgements(project=here.key, judgements=fresh[:_AT_ONCE])
        # A viewer may read outcomes, but not add any.
        with suppress(Forbidden):
            found = client.post("/project/outcomes", report.model_dump(mode="json"), repeatable=True)
    held = [watched for watched in found["watched"] if diffs.holds(surface, watched["signs"])]
    return {**found, "watched": held}


def announce(here: Project, project: ProjectView) -> None:
    regressed = (watched["adoption"] for watched in project["watched"] if watched["adoption"]["regressed"])
    lines = {
        f"regressed {a['adoption']} {a['created']}": f"{a['entry']} has regressed in two sessions in a row. "
        f"`rsi revert {a['adoption']}` undoes it."
        for a in regressed
    }
    news.post(here, lines)


def _surface_if_readable(here: Project, host: HostName) -> Surface:
    with suppress(RsiError):
        return checkout.surface_of(here, host)
    return Surface.empty(rsi_hosts.layout_of(host))


def _arrival(here: Project, watched: Watched) -> datetime:
    """When the change reached this checkout. For a teammate who pulled it, the times of its files show that."""
    adopted = datetime.fromisoformat(watched["adoption"]["created"])
    if watched["adoption"]["checkout"] == here.location:
        return adopted
    written = min(((here.folder / path).stat().st_mtime for path in watched["signs"]), default=0)
    return max(adopted, datetime.fromtimestamp(written, UTC))


def _new(watched: Watched, sessions: Sequence[Session], since: datetime) -> Iterator[Judgement]:
    aim, adoption = Aim.model_validate(watched["aim"]), watched["adoption"]
    for session in sessions:
        effect = outcomes.effect(aim, session) if session.started > since else None
        if effect and effect != watched["judged"].get(session.id):
            yield Judgement(
                adoption=int(adoption["adoption"]), session=session.id, started=session.started, effect=effect
            )
