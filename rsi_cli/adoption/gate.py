"""The gate: show exactly what would change, take the approval, and see it delivered."""

import sys
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from rsi_cli import output, terminal
from rsi_cli.adoption import approved, tracking, working_tree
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
from rsi_core.pruning import places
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
    keep: Sequence[str] = (),
    pr: bool = False,
) -> Decision:
    """Show a change, and deliver it if it is approved.

    `what` names a candidate's label, or the adoption to revert. `expect` lists the digests that the user approved,
    and `keep` the parts that stay although the candidate cuts them. `pr` asks for a pull request.
    """
    here, request = location.find().on(run["host"]), {**what, "handoff": client.handoff()}
    request |= {"keep": places.fields(keep)} if keep else {}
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
        request |= about_checkout(client, here, reverting="revert" in what, may_write=may_write, force=force)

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
        named = f"{review['label']} --run {run['run']}{places.flags(keep)}"
        raise Refused(
            f"{warning} --yes alone does not adopt it. `rsi trial {named}` tries it on held-out tasks. To take it "
            f"anyway, run `rsi adopt {named}` on a terminal, or with `--yes --expect {review['digest']}`."
        )
    question = f"{'Revert' if 'revert' in what else 'Adopt'} this change?"
    if warning:
        # The diff may have pushed the warning off the screen.
        question = f"There is no sign that it helps. {question}"
    # Without a terminal, an imported adoption is reverted like any other, unless the review warns of something.
    routine = "revert" in what and not asking and not review["warnings"]
    answer = yes or routine or (asking and _ask(question, review))
    if isinstance(answer, str):
        return decide(client, run, what, yes=yes, force=force, keep=[*keep, answer], pr=pr)
    if not answer:
        # The extension would approve without `keep`.
        if "revert" not in what and not keep:
            events.question(run["run"], review)
        return Decision(review, None, interrupted=answer is None)

    approval = {"review": opened["name"], "files": review["files"], "pr": pr}
    route = "auto-approvals" if auto else "approvals"
    step = client.post(f"/runs/{run['run']}/{route}", approval, repeatable=True)
    number = str(wait(client, run["run"], step["name"])["adoption"])
    adoption = client.get(f"/adoptions/{number}") if run["repo"] else deliver(client, here, number)
    if pr:
        adoption = tracking.with_pull_request(client, adoption)
    if "other_hosts" in review:
        adoption["other_hosts"] = review["other_hosts"]
    return Decision(review, adoption)


def about_checkout(
    client: Client, here: location.Project, *, reverting: bool, may_write: bool, force: bool
) -> dict[str, object]:
    """Upload what a review needs of a checkout, and return the request's fields for it."""
    surface = checkout.surface_of(here)
    # Settings that cannot be read must not stand in the way of a forced revert.
    settings = Settings() if force and reverting else resolve(layers.files(here)).settings
    if may_write and not force:
        checkout.require_clean(here, surface, settings)
    fields: dict[str, object] = {"checkout": here.location, "current": uploads.send_surface(client, surface)}
    fields |= {"require_better": settings.require_better, "require_trial": settings.require_trial}
    if not reverting:
        fields["host_files"] = uploads.send_host_files(client, here, host_files.find(here, surface))
        if others := other_hosts.surfaces(here, settings):
            fields["other_hosts"] = uploads.send_other_hosts(client, here, others)
    return fields


def _ask(question: str, review: Review) -> bool | str | None:
    """Whether the user approves, or the part that they want to keep. None for Ctrl-C or Ctrl-D."""
    parts = review["pruning"]["parts"] if "pruning" in review else []
    cut = [f"{part['path']}:{part['line']}" for part in parts if part["decision"] == "cut"]
    if len(cut) < 2:
        return terminal.confirm(question)
    output.progress(f"To keep a part that is cut, answer with its place, such as {cut[0]}.")
    return terminal.confirm_or_choose(question, cut)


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
