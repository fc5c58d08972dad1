"""`rsi library` and `rsi ledger`."""

import click

from rsi_cli import output
from rsi_cli.adoption import tracking
from rsi_cli.api import lookup
from rsi_cli.api.client import Client
from rsi_cli.output import paint, say
from rsi_cli.project import location
from rsi_cli.render.run import when
from rsi_cli.render.table import show_list, show_table
from rsi_core.runs import pull_requests
from rsi_core.wire.views import AdoptionView, LessonView, LibraryView


@click.command()
@click.argument("domain", required=False, shell_complete=lookup.complete_domains)
def library(domain: str | None) -> None:
    """Show the team's lessons, in one domain or in all."""
    found: LibraryView = Client.connect().get("/library", domain=domain or None)
    entries = found["entries"]

    def show() -> None:
        if not entries:
            say(f"The library has no entries{f' in {domain}' if domain else ''}. Each adoption adds one.")
        for entry in entries:
            imported = any(adoption["imported_by"] for adoption in entry["history"])
            facts = {"fake": entry["fake"], "imported": imported, "reverted": entry["reverted"]}
            marks = [mark for mark, holds in facts.items() if holds]
            click.echo(paint(entry["entry"], bold=True) + "".join(f" ({mark})" for mark in marks))
            rows = _lesson(entry["lesson"]) if entry["lesson"] else []
            show_table([*rows, ("  history", ", ".join(map(_moment, entry["history"])))])
            say()
        for lesson in found["candidates"]:
            click.echo(paint(lesson["domain"], bold=True) + " (from a diagnosis)")
            show_table(_lesson(lesson))
            say()

    output.result(found, show)


def _lesson(lesson: LessonView) -> list[tuple[str, str]]:
    return [
        ("  cue", lesson["cue"]),
        ("  lesson", lesson["text"]),
        ("  evidence", f"{lesson['evidence']} (confidence {lesson['confidence']:.1f})"),
        ("  standing", f"{lesson['standing']}: {lesson['basis']}"),
    ]


def _moment(adoption: AdoptionView) -> str:
    return f"{'reverted' if adoption['reverts'] else 'adopted'} {when(adoption['created'])} ({adoption['adoption']})"


@click.command()
@click.option("--all", "everywhere", is_flag=True, help="List the adoptions of every project.")
@click.option(
    "--limit", type=click.IntRange(1, 1000), default=50, show_default=True, help="How many adoptions."
)
def ledger(everywhere: bool, limit: int) -> None:
    """List this project's adoptions and reverts."""
    client, key = Client.connect(), location.find().key
    tracking.catch_up(client, key, merges=True)
    listing = client.get("/adoptions", project=None if everywhere else key, limit=limit)
    found: list[AdoptionView] = listing["adoptions"]
    rows = (
        (a["adoption"], when(a["created"]), a["user"], a["run"], a["state"], a["entry"], _remarks(a))
        for a in found
    )
    header = ("adoption", "when", "by", "run", "state", "entry", "")

    def show() -> None:
        elsewhere = "" if everywhere else " in this project. `rsi ledger --all` covers every project"
        show_list(rows, header, empty=f"Nothing has been adopted yet{elsewhere}.")
        for each in found:
            if why := each["pr"] and pull_requests.delay(each["pr"]):
                say(f"The pull request of adoption {each['adoption']}: {why}")

    output.result({"adoptions": found}, show)


def _remarks(adoption: AdoptionView) -> str:
    remarks = (
        adoption["fake"] and "fake",
        adoption["imported_by"] and f"imported by {adoption['imported_by']}",
        adoption["auto"] and "auto",
        adoption["regressed"] and "regressed",
        adoption["reverts"] and f"reverts {adoption['reverts']}",
        adoption["reverted_by"] and f"reverted by {adoption['reverted_by']}",
        adoption["reverting"] and f"revert {adoption['reverting']} is not merged yet",
        adoption["branch"] and f"branch {adoption['branch']}",
        f"pull request {pull_requests.brief(pr)}"
        if (pr := adoption["pr"])
        else adoption["dropped"] and "not merged",
    )
    return ", ".join(str(remark) for remark in remarks if remark)
