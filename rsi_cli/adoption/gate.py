"""The gate: show exactly what would change, take the approval, and see it delivered."""

import sys
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import TypeVar

from rsi_cli import output, terminal
from rsi_cli.adoption import approved, working_tree
from rsi_cli.adoption.delivery import deliver
from rsi_cli.adoption.steps import wait
from rsi_cli.api import uploads
from rsi_cli.api.client import Client
from rsi_cli.extension import events
from rsi_cli.project import checkout, host_files, layers, location, other_hosts
from rsi_cli.render.benefit import no_sign
from rsi_cli.render.review import show_review
from rsi_cli.render.run import show_delivered
from rsi_core.errors import Conflict, Forbidden, Locked, Refused
from rsi_core.settings.schema import Settings, resolve
from rsi_core.wire.views import AdoptionView, Review, RunView

T = TypeVar("T")


@dataclass(frozen=True)
class Decision:
    review: Review
    # None if nobody approved.
    adoption: AdoptionView | None
    # The question was answered with Ctrl-C or Ctrl-D.
    interrupted: bool = False


def decide(
    client: Client,
    run: RunView,
    what: Mapping[str, object],
    *,
    yes: bool,
    force: bool,
    auto: bool = False,
    expect: Collection[str] = (),
) -> Decision:
    """Show a change, and deliver it if it is approved.

    `what` names a candidate's label, or the adoption to revert. `expect` lists the digests that the user approved.
    """
    here, request = location.find().on(run["host"]), {**what, "handoff": client.handoff()}
    asking = not yes and terminal.is_present()
    may_write = yes or asking or "revert" in what
    if run["repo"] is None:
        if not here.is_known_as(run["project"]):
            raise Refused(
                f"Run {run['run']} belongs to {run['project']}. Go into a checkout of that project."
            )
        # `rsi adopt` has dealt with interrupted deliveries already, but `rsi start` and the like have not.
        finished = approved.deliver(client, approved.was_interrupted) if may_write else []
        if finished:
            show_delivered(finished[-1])
        surface = checkout.surface_of(here)
        # Settings that cannot be read must not stand in the way of a forced revert.
        settings = Settings() if force and "revert" in what else resolve(layers.files(here)).settings
        if may_write and not force:
            checkout.require_clean(here, surface, settings)
        request["require_better"] = settings.require_better
        request |= {"checkout": here.location, "current": uploads.send_surface(client, surface)}
        if "revert" not in what:
            request["host_files"] = uploads.send_host_files(client, here, host_files.find(here, surface))
            if others := other_hosts.surfaces(here, settings):
                request["other_hosts"] = uploads.send_other_hosts(client, here, others)

    opened = wait(
        client, run["run"], client.post(f"/runs/{run['run']}/reviews", request, repeatable=True)["name"]
    )
    review = opened["review"]
    assert review is not None
    if asking or not output.wants_json():
        # Whoever is asked must see the diff, even if stdout goes to a file.
        to_stderr = output.wants_json() or (asking and not sys.stdout.isatty())
        show_review(review, reverting="revert" in what, to_stderr=to_stderr)
    if opened["not_yours"] and not auto:
        raise Forbidden(opened["not_yours"])
    if review["blocked"] and may_write:
        raise Refused(review["blocked"])
    if may_write and run["repo"] is None:
        working_tree.require_ordinary(here, [file["real"] for file in review["files"] if file["after"]])
        created = {file["path"]: file["real"] for file in review["files"] if not file["before"]}
        working_tree.require_findable(here, created)
    if expect and review["digest"] not in expect:
        raise Conflict(
            "This is no longer the change that was shown, so nothing was written. Review it again."
        )
    warning = no_sign(review.get("benefit"))
    # A user who gives --expect has seen this review. In auto mode, the cluster refuses such a change itself.
    if warning and yes and not (expect or auto):
        raise Refused(
            f"{warning} --yes alone does not adopt it. `rsi trial {review['label']} --run {run['run']}` tries it "
            f"on held-out tasks. To take it anyway, run `rsi adopt {review['label']} --run {run['run']}` on a "
            f"terminal, or with `--yes --expect {review['digest']}`."
        )
    question = f"{'Revert' if 'revert' in what else 'Adopt'} this change?"
    if warning:
        # The diff may have pushed the warning off the screen.
        question = f"There is no sign that it helps. {question}"
    # Without a terminal, an imported adoption is reverted like any other, unless the review warns of something.
    routine = "revert" in what and not asking and not review["warnings"]
    if not (answer := yes or routine or (asking and terminal.confirm(question))):
        if "revert" not in what:
            events.question(run["run"], review)
        return Decision(review, None, interrupted=answer is None)

    approval = {"review": opened["name"], "files": review["files"]}
    route = "auto-approvals" if auto else "approvals"
    step = client.post(f"/runs/{run['run']}/{route}", approval, repeatable=True)
    number = str(wait(client, run["run"], step["name"])["adoption"])
    adoption = client.get(f"/adoptions/{number}") if run["repo"] else deliver(client, here, number)
    if "other_hosts" in review:
        adoption["other_hosts"] = review["other_hosts"]
    return Decision(review, adoption)


def retry_while_locked(attempt: Callable[[], T], queue: bool) -> T:
    """With `queue`, wait for the project's lock instead of being refused."""
    told = False
    while True:
        try:
            return attempt()
        except Locked as error:
            if not queue:
                raise
            if not told:
                output.progress(f"Waiting. {str(error).partition(' Add --queue')[0]}")
            told = True
            time.sleep(1)
