"""Turning what the user asked for into a run. Bad input is refused before the cluster starts."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rsi_cli import output
from rsi_cli.api import uploads
from rsi_cli.api.client import Client
from rsi_cli.project import checkout, host, layers, location, other_hosts
from rsi_cli.runs import forecasting
from rsi_cli.sessions import efforts
from rsi_core.forecast.arithmetic import time_for
from rsi_core.forecast.records import ForecastRequest
from rsi_core.harness.surface import Surface
from rsi_core.repositories import projects
from rsi_core.runs.submission import Submission
from rsi_core.settings.schema import resolve
from rsi_core.wire.requests import Checkout, Remote, clean_task
from rsi_core.wire.views import RunView


@dataclass(frozen=True)
class Request:
    kind: type[Submission]
    task: str
    flags: Mapping[str, object] = field(default_factory=dict)
    domain: str | None = None
    repo: str | None = None
    ref: str | None = None
    # That of `repo`, unless the user names one. Default: a worker chooses.
    host: str | None = None
    trust: bool = False
    fake: bool = False
    force: bool = False
    queue: bool = False
    attached: bool = True
    yes: bool = False
    # The user has seen a forecast for it, and has been asked if a cap falls short.
    forewarned: bool = False
    needs_sandbox: bool = True
    # The model is our own script, whose commands are known.
    scripted: bool = False
    calls_no_model: bool = False
    # The most rollouts that count. None for a run that is not on a suite.
    rollouts: int | None = None
    # Default: the project of the current folder.
    here: location.Project | None = None
    # Default: the working tree's harness.
    surface: Surface | None = None
    # Files of the repository that no workspace may hold.
    hidden: Collection[str] = ()
    # Uploads what else the run needs, and returns the submission's fields for it.
    extras: Callable[[Client], Mapping[str, Any]] = lambda _client: {}


def submit(request: Request) -> tuple[Client, RunView]:
    task, here = clean_task(request.task), request.here or location.find()
    files, overrides = layers.files(None if request.repo else here), layers.overrides(request.flags)
    if request.rollouts is not None:
        files.insert(0, time_for(request.rollouts))
    resolved, fake = resolve([*files, *overrides]), layers.fake_scenario(request.fake)
    settings = resolved.settings

    traits = request.kind.traits
    source: Checkout | Remote
    if request.repo:
        url = _address(request.repo)
        projects.check_address(url, request.ref)
        client, key = Client.connect(), location.repository_key(url, Path())
        source = Remote(url=url, ref=request.ref, trusted=request.trust)
    else:
        others = other_hosts.surfaces(here, settings) if traits.candidates else []
        surface = checkout.surface_of(here)
        if others:
            from rsi_core.harness.sharing import placing  # Slow to import, and most projects have one host.

            surface = placing.shared_with(surface, others)
        if not request.force:
            checkout.require_clean(here, surface, settings)
        client, key = Client.connect(), here.key
        if traits.counts == "probes":
            _offer_library(client, here, layers.library(here, resolved), request)
        if traits.files != "project":
            source = uploads.send_bare_checkout(client, here, request.surface or surface)
        else:
            source = uploads.send_checkout(client, here, surface, settings, request.hidden)
        source = uploads.with_host_files(
            source, client, here, surface, others, notes="probe" in traits.queues
        )

    if request.needs_sandbox and not (fake or request.scripted or request.calls_no_model):
        client.require_sandbox()
    submission = request.kind(
        task=task,
        domain=request.domain or None,
        project=key,
        origin=here.key,
        source=source,
        host=(host.named() or request.host) if request.repo else here.host,
        layers=files,
        overrides=overrides,
        fake=fake,
        handoff=client.handoff(),
        queue=request.queue,
        adopting=request.attached and (request.yes or not settings.confirm_adopt),
        forecast=None if fake else _forecast_request(request, here),
        key=os.urandom(16).hex(),
        **request.extras(client),
    )
    return client, client.post("/runs", submission.model_dump(), repeatable=True)


def _forecast_request(request: Request, here: location.Project) -> ForecastRequest | None:
    if request.scripted or request.calls_no_model or not request.kind.traits.listed:
        return None
    probes_here = request.kind.traits.counts in ("probes", "rollouts") and not request.repo
    return ForecastRequest(
        ask=forecasting.may_ask(yes=request.yes or request.forewarned, detach=not request.attached),
        sessions=efforts.sample(here.folder, here.host) if probes_here else None,
    )


def _offer_library(client: Client, here: location.Project, library: Path, request: Request) -> None:
    if (
        not here.folder.is_relative_to(library.resolve())
        and os.path.isdir(library)
        and not client.get("/runs", project=here.key, limit=1)["runs"]
    ):
        from rsi_cli.history.sending import offer

        offer(client, here, library, ask=not (request.yes or output.wants_json()))


def _address(repo: str) -> str:
    folder = Path(repo.removeprefix("file://")).expanduser()
    return str(folder.resolve()) if folder.is_dir() else repo
