"""`rsi adopt`, `rsi decline` and `rsi revert`."""

import shlex
from collections.abc import Callable
from contextlib import suppress

import click

from rsi_cli import output, terminal
from rsi_cli.adoption import approved, delivery, gate, tracking
from rsi_cli.api import lookup
from rsi_cli.api.client import Client
from rsi_cli.bulk.following import summary
from rsi_cli.commands import options
from rsi_cli.project import location
from rsi_cli.render.benefit import no_sign
from rsi_cli.render.run import show_delivered
from rsi_cli.runs import following
from rsi_core.errors import DirtyTree, Draining, Forbidden, Locked, NotFound, Refused, UsageError
from rsi_core.pruning import places
from rsi_core.runs import pull_requests
from rsi_core.wire.views import AdoptionView, RunView, Waiting


@click.command()
@click.argument("label", metavar="[LABEL|all]", required=False, shell_complete=lookup.complete_labels)
@options.run_option
@options.keep
@options.yes
@options.pr
@options.force
@options.queue
@click.option(
    "--expect",
    metavar="DIGEST",
    multiple=True,
    help="Adopt only the review that had this digest, even if it is held.",
)
def adopt(
    label: str | None,
    run: int | None,
    keep: list[str],
    yes: bool,
    pr: bool,
    force: bool,
    queue: bool,
    expect: tuple[str, ...],
) -> None:
    """Review a run's candidate at the gate, and adopt it. Default: the selected one of the latest run."""
    client = Client.connect()
    is_bare = run is None and label is None and not (expect or keep or pr)
    if is_bare and (finished := _deliver_approved(client)):
        return _conclude(client, finished[-1])
    found = lookup.run(client, run, prefer="loop")
    if pr:
        tracking.require_remote(found["repo"])

    def is_meant(waiting: Waiting) -> bool:
        # An earlier approval may cut what is now to be kept.
        is_named = label in (None, "all", waiting["label"]) and not (waiting["reverts"] or keep)
        return waiting["run"] == found["run"] and is_named and (not expect or waiting["digest"] in expect)

    delivered = []
    if found["repo"] is None:
        approved.note_skipped(client, is_meant)
        delivered = approved.deliver(client, is_meant)
        if delivered and not (label == "all" and found["offers"]):
            return _conclude(client, delivered[-1])
    if delivered or (found["repo"] and tracking.catch_up(client, found["project"], merges=False)):
        found = lookup.run(client, int(found["run"]))

    def decide(wanted: str | None) -> gate.Decision:
        what = {"label": wanted}
        return gate.retry_while_locked(
            lambda: gate.decide(client, found, what, yes=yes, force=force, expect=expect, keep=keep, pr=pr),
            queue,
        )

    if label == "all" and found["offers"]:
        return _adopt_all(found, decide, delivered)
    # A loop's final candidates are alternatives, so `all` means the selected one.
    label = None if label == "all" else label
    taken = {offer["label"]: offer["adoption"] for offer in found["offers"]}
    if number := taken.get(label or found["selected"] or "") if taken else found["adoption"]:
        earlier: AdoptionView = client.get(f"/adoptions/{number}")
        if not (earlier["reverted_by"] or keep) and label in (None, earlier["label"]):
            if earlier["pr"] and earlier["pr"]["state"] == "closed" and earlier["dropped"]:
                raise Refused(pull_requests.rejection(number))
            output.progress(f"Run {found['run']} is adopted already.")
            return _conclude(client, tracking.with_pull_request(client, earlier) if pr else earlier, pr)

    decision = decide(label)
    if decision.adoption:
        return _conclude(client, decision.adoption, pr)
    again = f"rsi adopt {decision.review['label']} --run {found['run']}"
    again += places.flags(decision.review.get("kept", ())) + ("" if terminal.is_present() else " --yes")
    again += " --pr" if pr else ""
    if no_sign(decision.review.get("benefit")):
        again = f"rsi show {found['run']}"
    data: dict[str, object] = {
        "adoption": None,
        "entry": None,
        "files": [],
        "review": decision.review,
        "next": again,
    }
    return output.result(data, "Nothing was changed.")


def _deliver_approved(client: Client) -> list[AdoptionView]:
    """`rsi adopt` alone writes all that is approved, unless it may mean a newer run's candidate instead."""
    waiting = delivery.waiting(client, location.find())
    if any(map(approved.was_interrupted, waiting)):
        return approved.deliver(client, approved.was_interrupted)
    if not waiting:
        return []
    with suppress(NotFound):
        latest = lookup.run(client, None, prefer="loop")
        if latest["outcome"] in (None, "pending") and all(each["run"] != latest["run"] for each in waiting):
            return []
    return approved.deliver(client, lambda _: True)


def _adopt_all(run: RunView, decide: Callable[[str], gate.Decision], delivered: list[AdoptionView]) -> None:
    """A refused candidate does not stop the others."""
    adoptions, reviews, rejected = list(delivered), [], []
    if delivered:
        show_delivered(delivered[-1])
    for label in (offer["label"] for offer in run["offers"] if not offer["adoption"]):
        try:
            decision = decide(label)
        except (Forbidden, Locked, DirtyTree, Draining):
            raise
        except Refused as error:
            output.progress(f"{label} is rejected: {error}")
            rejected.append({"label": label, "reason": str(error)})
            continue
        if decision.adoption is None:
            reviews.append(decision.review)
        else:
            adoptions.append(decision.adoption)
            show_delivered(decision.adoption)
        if decision.interrupted:
            break
    again = f"rsi adopt all --run {run['run']}{'' if terminal.is_present() else ' --yes'}"
    promising = any(not no_sign(review.get("benefit")) for review in reviews)
    data = {
        "adoption": adoptions[-1]["adoption"] if adoptions else None,
        "entry": adoptions[-1]["entry"] if adoptions else None,
        "files": sorted({path for adoption in adoptions for path in adoption["files"]}),
        "adoptions": adoptions,
        "reviews": reviews,
        "rejected": rejected,
        "next": again if promising and not adoptions else "rsi report",
    }
    output.result(data, f"{len(adoptions)} adopted, {len(rejected)} rejected, {len(reviews)} left.")
    click.get_current_context().exit(3 if rejected and not (adoptions or reviews) else 0)


@click.command()
@click.argument("target", metavar="[RUN|BATCH]", required=False, shell_complete=lookup.complete_runs)
def decline(target: str | None) -> None:
    """Close a pending run, or all of a batch's, without adopting anything."""
    if target and target[0] in "bB":
        batch = Client.connect().post(f"/batches/{lookup.BATCH(target)}/decline", repeatable=True)
        output.result(batch, summary(batch))
        return
    run, client = lookup.NUMBER(target), Client.connect()
    declined = client.post(f"/runs/{lookup.run(client, run, prefer='loop')['run']}/decline", repeatable=True)
    output.result(declined, f"Declined run {declined['run']}. Nothing was changed.")


@click.command()
@click.argument(
    "target", metavar="DOMAIN/SLUG|ADOPTION", required=False, shell_complete=lookup.complete_entries
)
@click.option(
    "--yes", is_flag=True, help="Revert an imported adoption without asking, whatever it brings back."
)
@click.option("--gone", is_flag=True, help="It was taken out by hand: record that, and retire its lesson.")
@options.pr
@options.force
@options.queue
def revert(target: str | None, yes: bool, gone: bool, pr: bool, force: bool, queue: bool) -> None:
    """Undo an adoption, and keep the edits that came after it. `rsi ledger` lists the adoptions."""
    if target is None:
        raise UsageError(_what_to_name())
    client = Client.connect()
    adoption = _to_revert(client, target)
    run, what = lookup.run(client, int(adoption["run"])), {"revert": int(adoption["adoption"]), "gone": gone}
    if pr:
        tracking.require_remote(run["repo"])
    if pr and adoption["reverting"]:
        output.progress(f"The revert of adoption {adoption['adoption']} is pushed already.")
        earlier = client.get(f"/adoptions/{adoption['reverting']}")
        return _conclude(client, tracking.with_pull_request(client, earlier), pr)

    def is_meant(waiting: Waiting) -> bool:
        return waiting["reverts"] == adoption["adoption"]

    if run["repo"] is None:
        approved.note_skipped(client, is_meant)
        if delivered := approved.deliver(client, is_meant):
            return _conclude(client, delivered[-1])
    yes = yes or not adoption["imported_by"]
    decision = gate.retry_while_locked(
        lambda: gate.decide(client, run, what, yes=yes, force=force, pr=pr), queue
    )
    if decision.adoption is None:
        if terminal.is_present():
            raise Refused("Nothing was changed.")
        raise Refused(
            f"Adoption {adoption['adoption']} was imported, and its revert needs your consent: "
            f"{'; '.join(decision.review['warnings'])}. Read the diff, then add --yes."
        )
    return _conclude(client, decision.adoption, pr)


def _what_to_name() -> str:
    client = Client.if_used()
    listed: list[AdoptionView] = (
        client.get("/adoptions", project=location.find().key)["adoptions"] if client else []
    )
    for each in listed:
        if each["state"] in ("delivered", "live") and not (
            each["reverts"] or each["reverted_by"] or each["dropped"]
        ):
            return (
                f"Name the adoption to undo. `rsi revert {each['adoption']}` undoes this project's latest, "
                f"{each['entry']}, and `rsi ledger` lists the others."
            )
    return "Name the adoption to undo. `rsi ledger` lists this project's."


def _to_revert(client: Client, target: str) -> AdoptionView:
    """Asks the remote first, since a push may have arrived, or been merged or closed, after the last look."""
    if target.isascii() and target.isdigit():
        adoption: AdoptionView = client.get(f"/adoptions/{target}")
        if adoption["branch"] and tracking.catch_up(client, adoption["project"], merges=True):
            adoption = client.get(f"/adoptions/{target}")
    else:
        tracking.catch_up(client, key := location.find().key, merges=True)
        adoption = client.get("/library/adoption", project=key, entry=target)
    return adoption


def _conclude(client: Client, adoption: AdoptionView, pr: bool = False) -> None:
    show_delivered(adoption)
    if adoption["reverts"]:
        next_command = "rsi ledger"
    else:
        following.await_lesson(client, adoption["run"])
        next_command = f"rsi library {shlex.quote(adoption['entry'].partition('/')[0])}"
    output.result({**adoption, "next": next_command})
    tracking.exit_if_unopened([adoption["pr"]] if pr else [])
