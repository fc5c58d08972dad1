"""`rsi doctor`."""

from collections.abc import Iterator
from pathlib import Path

import click

from rsi_cli import cluster, output
from rsi_cli.api.client import Client
from rsi_cli.commands import options
from rsi_cli.commands.status import START
from rsi_cli.extension import copies
from rsi_cli.project import checkout, git, host, host_files, layers, location
from rsi_cli.project.files import Files
from rsi_cli.render.table import show_table
from rsi_cli.runs.diagnostics import await_diagnostic
from rsi_cli.runs.submitting import Request, submit
from rsi_core.errors import DirtyTree, Draining, QuotaReached, RsiError
from rsi_core.runs.kinds.diagnostics import CheckRun
from rsi_core.settings.schema import resolve
from rsi_core.wire.views import Check


@click.command()
@click.option("--no-call", is_flag=True, help="Do not make the one short model call that tests the key.")
@options.host
def doctor(no_call: bool) -> None:
    """Check the set-up, and say how to fix what is wrong.

    It tries git, the settings, the cluster, the host, the model and the verifier.
    """
    checks = list(_checks(call_model=not no_call))
    healthy = all(check["status"] != "failed" for check in checks)
    # There is none if the choice itself has failed.
    chosen = next((choice.host for choice in host.state().chosen.values()), None)
    output.result(
        {
            "ok": healthy,
            "host": chosen,
            "checks": checks,
            "next": host.with_flag(START if healthy else "rsi doctor"),
        },
        lambda: show_table((check["status"], check["name"], check["detail"]) for check in checks),
    )
    click.get_current_context().exit(0 if healthy else 1)


def _checks(call_model: bool) -> Iterator[Check]:
    """Each check depends on the one before, so they stop at the first failure."""
    name = "git"
    try:
        yield Check(name=name, status="ok", detail=str(git.ask(Path(), "--version")))
        name, here = "settings", location.find()
        files = layers.files(here)
        resolved = resolve([*files, *layers.overrides({})])
        yield Check(
            name=name,
            status="ok",
            detail=", ".join(layer.source for layer in files) or "all at their defaults",
        )
        yield from (Check(name=name, status="warning", detail=note) for note in resolved.notes)

        for copy in copies.of(here.host, resolved.settings.hosts):
            if copy.state == "stale":
                detail = f"{copy.path} is from another installation of rsi. `rsi init` renews it."
                yield Check(
                    name="/rsi" if copy.kind == "extension" else "skill", status="warning", detail=detail
                )

        name = "cluster"
        client = Client.connect()
        me = client.get("/me")
        shared = f"shared, at {client.url}, as {me['user']}, {me['role']} in the team {me['team']}"
        yield Check(name=name, status="ok", detail=f"local, at {client.url}" if client.local else shared)

        name = "project"
        Files(here).require_project()
        try:
            checkout.require_clean(here, checkout.surface_of(here), resolved.settings)
            yield Check(name=name, status="ok", detail=str(here.folder))
        except DirtyTree as error:
            yield Check(name=name, status="warning", detail=str(error))
        notes = host_files.find(here, checkout.surface_of(here)).notes
        yield from (Check(name=name, status="warning", detail=note) for note in notes)
        output.progress(
            f"Trying {here.host}, the model and the verifier on a worker, in a fresh copy of the project."
        )
        extras = {"call_model": call_model}
        request = Request(
            CheckRun, "Check the set-up.", force=True, needs_sandbox=False, extras=lambda _: extras
        )
        client, run = submit(request)
        name = "worker"
        remedy = cluster.sandbox_remedy() if client.local else None
        for check in await_diagnostic(client, run)["checks"]:
            if remedy and check["name"] == "sandbox":
                yield Check(
                    name="sandbox", status="warning" if cluster.has_consent() else "failed", detail=remedy
                )
            else:
                yield check
    except (Draining, QuotaReached) as error:
        yield Check(name="worker", status="failed", detail=str(error))
    except RsiError as error:
        yield Check(name=name, status="failed", detail=str(error))
