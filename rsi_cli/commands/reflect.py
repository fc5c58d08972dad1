"""`rsi reflect` and `rsi mode`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from rsi_cli import output
from rsi_cli.api import uploads
from rsi_cli.api.client import Client
from rsi_cli.commands import options
from rsi_cli.output import say
from rsi_cli.project import checkout, host, layers, location, other_hosts
from rsi_cli.project.location import Project
from rsi_cli.render.run import show_outcome
from rsi_cli.runs import following
from rsi_cli.runs.submitting import Request, submit
from rsi_cli.sessions import auto, judging, news, reading
from rsi_core.errors import RsiError, UsageError
from rsi_core.evidence.sessions import ranking
from rsi_core.evidence.sessions.records import Findings, Session
from rsi_core.runs.kinds.reflect import Reflection, ReflectRun
from rsi_core.settings.schema import resolve
from rsi_core.text import count
from rsi_core.wire.views import UNFINISHED, RunView

_FILE = click.Path(path_type=Path)
_MODES = {
    "review": "Every candidate waits for a person.",
    "auto": "When a session ends, grounded candidates are adopted unseen and regressed adoptions are reverted. "
    "Corrections, scripts and subagents wait for a person.",
}


@click.command()
@click.option(
    "--session", "files", type=_FILE, multiple=True, help="Read this file, not all of the project's."
)
@click.option("--no-model", is_flag=True, help="Offer only what follows from the evidence alone.")
@click.option("--edits", type=_FILE, help="Offer the edits in this file, and nothing else.")
@click.option("--ended", type=_FILE, help="For /rsi: this session has ended, so auto mode may act.")
@options.domain
@options.host
@options.model
@options.max_usd
def reflect(
    files: Sequence[Path],
    no_model: bool,
    edits: Path | None,
    ended: Path | None,
    domain: str | None,
    **flags: Any,
) -> None:
    """Turn the friction in recorded sessions into candidates."""
    if bool(files) + bool(edits) + bool(ended) > 1:
        raise UsageError("Give only one of --session, --edits and --ended.")
    here = location.find()
    request = Request(ReflectRun, "", flags, domain, force=True, calls_no_model=no_model)
    if ended:
        _after_session(here, ended, request)
        return
    written = _read_edits(here, edits) if edits else None
    sessions = [] if edits else reading.read(here.folder, host.of_sessions(), files)
    findings = ranking.findings(sessions)
    if not edits:
        output.progress(_summary(findings, here))
    client = Client.connect()
    acting = _judge(client, here, sessions, may_act=written is None)
    run = _reflect(client, here, request, findings, acting, written)
    told = news.collect(here)

    def show() -> None:
        show_outcome(run)
        for line in told:
            say(line)

    counts = findings.model_dump(include={"sessions", "tool_results", "tool_errors"})
    output.result({**run, **counts, "candidates": run["offers"], "news": told}, show)
    if run["outcome"] in UNFINISHED:
        click.get_current_context().exit(1)


def _judge(client: Client, here: Project, sessions: Sequence[Session], *, may_act: bool) -> bool:
    """Judges the adoptions, and reverts or announces those that regressed. Returns whether auto mode acts."""
    project = judging.judge(client, here, sessions)
    if acting := may_act and project["mode"] == "auto":
        auto.revert_regressed(client, here, project)
    judging.announce(here, project)
    return acting


def _reflect(
    client: Client, here: Project, request: Request, findings: Findings, acting: bool, written: str | None
) -> RunView:
    diagnose = bool(findings.troubles) and not request.calls_no_model
    sha = uploads.send(client, findings.model_dump_json().encode())
    task = "offer written edits" if written else f"reflect on {count(findings.sessions, 'session')}"
    extras = {"reflection": Reflection(findings=sha, diagnose=diagnose, edits=written)}
    request = replace(request, task=task, calls_no_model=not diagnose, extras=lambda _: extras)
    run = following.follow_to_end(*submit(request))
    if acting and run["outcome"] == "pending":
        auto.adopt_grounded(client, here, run)
        run = client.get(f"/runs/{run['run']}")
    return run


def _after_session(here: Project, file: Path, request: Request) -> None:
    """Nobody sees this command's output, so its results are saved as news for the next session."""
    with news.mailbox(here) as box:
        was_auto = box.mode == "auto"
    client, run = Client.connect() if was_auto else Client.if_running(), None
    try:
        if client and file.exists() and judging.fetch_project(client, here)["mode"] == "auto":
            sessions, ended = reading.with_named(here.folder, host.of_sessions(), file)
            acting, findings = _judge(client, here, sessions, may_act=True), ranking.findings(sessions)
            # A session that brought no friction costs nothing.
            if any(ended in trouble.aim.sessions for trouble in findings.troubles):
                run = _reflect(client, here, request, findings, acting, None)
                if run["reason"]:
                    raise RsiError.from_code(run["reason"]["code"], run["reason"]["message"])
    except RsiError as error:
        if was_auto:
            news.post(here, {f"failed {error}": f"Auto mode could not act on the last session: {error}"})
        raise
    output.result({"run": run and run["run"], "candidates": run["offers"] if run else []}, lambda: None)


def _summary(findings: Findings, here: Project) -> str:
    if not findings.sessions:
        return f"{here.host} has recorded no session in {here.folder}. --session names a file from elsewhere."
    tools = f"{count(findings.tool_results, 'tool result')}, {count(findings.tool_errors, 'error')}"
    return f"Read {count(findings.sessions, 'session')}: {tools}, {count(len(findings.troubles), 'kind')} of friction."


def _read_edits(here: Project, path: Path) -> str:
    """The guards see the file here first, so that a key in it never reaches the cluster."""
    # They are slow to import, and nothing else in this command needs them.
    from rsi_cli.project import edits_file
    from rsi_core.evidence.sessions import admission, splitting
    from rsi_core.harness.sharing import placing

    settings = resolve(layers.files(here)).settings
    surface = placing.shared_with(checkout.surface_of(here), other_hosts.surfaces(here, settings))
    for draft in splitting.written(text := edits_file.read(path), surface):
        admission.changes(draft, surface, settings)
    return text


@click.command()
@click.argument(
    "wanted", metavar="[review|auto]", type=click.Choice(list(_MODES), case_sensitive=False), required=False
)
def mode(wanted: str | None) -> None:
    """Show or set whether this project adopts from sessions without asking."""
    here = location.find()
    client = Client.connect() if wanted else Client.if_used()
    if client and wanted:
        client.post("/project/mode", {"project": here.key, "mode": wanted}, repeatable=True)
    now = judging.fetch_project(client, here)["mode"] if client else "review"
    data = {"project": here.key, "mode": now, "next": "rsi reflect" if wanted else None}
    output.result(data, lambda: say(f"The mode is {now}. {_MODES[now]}"))
