"""Submitting a batch of searches, scores or trials, each with the suite of its own folder."""

from contextlib import chdir
from dataclasses import replace
from pathlib import Path

from rsi_cli import output
from rsi_cli.api import lookup, uploads
from rsi_cli.api.client import Client
from rsi_cli.bulk import following
from rsi_cli.bulk.gathering import left_out
from rsi_cli.project import layers, location
from rsi_cli.suites import providing, sides
from rsi_cli.suites.packing import Packer, place
from rsi_core.errors import RsiError, Unauthorized, Unreachable
from rsi_core.runs.kinds.evolve import require_enough
from rsi_core.runs.kinds.score import require_room
from rsi_core.settings.schema import resolve
from rsi_core.trials import split, suite
from rsi_core.wire.batches import BatchView, Member, NewBatch
from rsi_core.wire.requests import Checkout


def submit(client: Client, new: NewBatch) -> BatchView:
    """A folder without a suite that fits is left out. A worker packs the suite of a remote."""
    members, failed, files = [], [], {}
    for position, member in enumerate(new.members, 1):
        if not isinstance(member.source, Checkout):
            members.append(member)
            continue
        output.progress(f"[{position} of {len(new.members)}] {member.repo}")
        try:
            with chdir(member.repo):
                if new.kind == "evolve":
                    ready, files[member.repo] = _for_search(client, new, member)
                else:
                    ready = _packed(client, new, member)
            members.append(ready)
        except (providing.Stopped, Unauthorized, Unreachable):
            raise
        except (RsiError, PermissionError) as error:
            output.progress(f"It is left out. {error}")
            failed.append(left_out(member.repo, error))
    new = new.model_copy(update={"members": members, "left_out": [*new.left_out, *failed]})
    batch: BatchView = client.post("/batches", new.model_dump(), repeatable=True)
    for row in following.report(client, batch)["repositories"]:
        if row["run"] and row["repo"] in files:
            sides.record(lookup.run(client, int(row["run"])), files[row["repo"]])
    return batch


def _packed(client: Client, new: NewBatch, member: Member) -> Member:
    packer = Packer.of(None, here=location.find().on(member.host))
    if new.kind == "score":
        require_room(len(packer.tasks), new.scoring.repeats)
    return member.model_copy(update={"suite": packer.upload(client)})


def _for_search(client: Client, new: NewBatch, member: Member) -> tuple[Member, Path]:
    here = location.find().on(member.host)
    if is_new := providing.is_needed(here):
        settings = resolve([*new.layers, *member.layers, *member.overrides]).settings
        providing.provide(here, settings.model_dump(include={"verifier", "setup"}, exclude_none=True))
        # That may have saved the project's first settings.
        member = member.model_copy(update={"layers": layers.of_project(here := replace(here))})
    packer = Packer(here, file := place(here, None), suite.read(file))
    if not is_new:
        providing.note_if_only_mined(file, packer.tasks)
    sides.require_writable(file)
    packed = packer.pack(client, search=True)
    # The cluster would refuse the whole batch for one suite that is too small.
    divided = split.of(packed)
    require_enough(len(divided.training), len(divided.held_out))
    return member.model_copy(update={"suite": uploads.send_suite(client, packed)}), file
