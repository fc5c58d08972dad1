"""Asking for one fix to a batch's friction, and saving it as the files that `rsi bulk apply` takes."""

import csv
import io
import os
import shlex
from collections.abc import Mapping
from pathlib import Path

from rsi_cli.api import uploads
from rsi_cli.api.client import Client
from rsi_cli.project import host, layers
from rsi_cli.runs.forecasting import may_ask
from rsi_core.errors import Refused, UsageError
from rsi_core.forecast.records import ForecastRequest
from rsi_core.repositories import addresses
from rsi_core.runs.kinds.draft import Drafting, DraftRun
from rsi_core.settings.schema import Layer, resolve
from rsi_core.text import count
from rsi_core.wire.batches import Report
from rsi_core.wire.views import DraftView, RunView


def submit(
    client: Client, report: Report, rank: int, flags: Mapping[str, object], *, detach: bool
) -> RunView:
    """The run belongs to the project of the friction's example, and by default has its host and its model."""
    name, kinds = report["batch"], len(report["friction"])
    if rank > kinds:
        found = f"only {count(kinds, 'kind')} of friction" if kinds else "no friction to draft a fix for"
        raise UsageError(f"Batch {name} has {found}. `rsi bulk report {name}` shows its results.")
    if not report["draft"]:
        raise UsageError(
            f"Batch {name} ran suites, whose tasks no editor may see. Draft from a batch of `rsi bulk probe`."
        )
    friction = report["friction"][rank - 1]
    example = next(row for row in report["repositories"] if row["run"] == friction["run"])
    chosen, files = host.named() or example["host"], layers.files(None)
    if chosen == example["host"] and not report["fake"]:
        files.insert(0, Layer(source=f"batch {name}", values={"editorModel": example["model"]}))
    resolve([*files, *(overrides := layers.overrides(flags))])
    if not (fake := layers.fake_scenario(report["fake"])):
        client.require_sandbox()
    submission = DraftRun(
        task=f"draft a fix for {friction['error']}",
        project=str(example["project"]),
        origin=str(example["project"]),
        source=uploads.send_empty_checkout(client, chosen),
        host=chosen,
        layers=files,
        overrides=overrides,
        fake=fake,
        handoff=client.handoff(),
        forecast=None if fake else ForecastRequest(ask=may_ask(detach=detach)),
        key=os.urandom(16).hex(),
        drafting=Drafting(batch=int(name[1:]), error=friction["error"]),
    )
    run: RunView = client.post("/runs", submission.model_dump(), repeatable=True)
    return run


def save(run: str, draft: DraftView, folder: Path) -> tuple[Path, Path]:
    """Write the edits, and the list of the affected repositories. A file that someone has changed is kept."""
    listing = io.StringIO()
    rows = ([each["repo"], each["ref"] or ""] for each in draft["repositories"])
    csv.writer(listing, lineterminator="\n").writerows([["repo", "ref"], *rows])
    edits, repositories = folder / f"fix-{run}.edits", folder / f"fix-{run}.csv"
    again = f"`rsi bulk draft --run {run} --output FOLDER` saves the draft elsewhere, at no cost."
    files = {edits: str(draft["edits"]).encode(), repositories: listing.getvalue().encode()}
    try:
        if other := next(
            (path for path, data in files.items() if path.exists() and path.read_bytes() != data), None
        ):
            raise Refused(f"{other} exists, and has other content. {again}")
        folder.mkdir(parents=True, exist_ok=True)
        for path, data in files.items():
            path.write_bytes(data)
    except OSError as error:
        raise UsageError(f"{error.filename} cannot be written: {error.strerror}. {again}") from None
    return edits, repositories


def apply_command(draft: DraftView, edits: Path, repositories: Path) -> str:
    # A repository on this machine's disk has no forge, so its pull request could only fail.
    remotes = [
        each["repo"]
        for each in draft["repositories"]
        if "://" in each["repo"] or addresses.parse(each["repo"])
    ]
    flags = [
        *(["--pr"] if remotes and all(map(addresses.parse, remotes)) else []),
        *(["--trust"] if draft["trusted"] else []),
        *(["--host", draft["host"]] if draft["host"] else []),
    ]
    return shlex.join(["rsi", "bulk", "apply", *flags, "--edits", str(edits), str(repositories)])
