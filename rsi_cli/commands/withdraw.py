"""`rsi withdraw`."""

import shlex

import click

from rsi_cli import output
from rsi_cli.adoption import delivery
from rsi_cli.api import lookup
from rsi_cli.api.client import Client
from rsi_cli.output import say
from rsi_cli.project import location
from rsi_cli.render.run import describe_approval
from rsi_core.errors import Refused, UsageError
from rsi_core.wire.views import AdoptionView, Withdrawn


def _number(_context: click.Context, _parameter: click.Parameter, words: tuple[str, ...]) -> int | None:
    if len(words) > 1 or not all(word.isdecimal() for word in words):
        task = shlex.join(["withdraw", *words])
        raise UsageError(f"Name one adoption, by its number. If this is a task, run `rsi start {task}`.")
    return lookup.NUMBER(words[0]) if words else None


@click.command()
@click.argument("adoption", metavar="[ADOPTION]", nargs=-1, callback=_number)
@click.option(
    "--run",
    type=lookup.NUMBER,
    shell_complete=lookup.complete_runs,
    help="Withdraw all of this run's instead.",
)
@click.option("--force", is_flag=True, help="Although another checkout may hold a part of it.")
def withdraw(adoption: int | None, run: int | None, force: bool) -> None:
    """Take back an approval that is not delivered. Default: the newest one for this checkout."""
    if adoption is not None and run is not None:
        raise UsageError("Name an adoption or a run, not both.")
    client, here = Client.connect(), location.find()
    with delivery.checkout_lock(here):
        waiting = delivery.waiting(client, here)
        if adoption is not None:
            found = _issued(client, adoption)
            number, label, revert = found["run"], found["label"], found["reverts"]
        elif run is None and waiting:
            number, label, revert = waiting[-1]["run"], waiting[-1]["label"], waiting[-1]["reverts"]
        else:
            number, label, revert = lookup.run(client, run, prefer="loop")["run"], None, None

        for each in reversed(waiting):
            is_meant = each["run"] == number and (
                label is None or (each["label"], each["reverts"]) == (label, revert)
            )
            if is_meant and each["begun"]:
                delivery.restore(client, here, str(each["adoption"]))
                force = True
        request = {"label": label, "revert": revert, "restored": force}
        taken: Withdrawn = client.post(f"/runs/{number}/withdrawals", request)

    def show() -> None:
        for each in taken["withdrawn"]:
            say(f"Withdrew the approval of {describe_approval(each)}.")

    output.result({**taken, "next": f"rsi status {number}"}, show)


def _issued(client: Client, number: int) -> AdoptionView:
    found: AdoptionView = client.get(f"/adoptions/{number}")
    if found["state"] != "issued":
        can_revert = found["state"] in ("delivered", "live") and not (
            found["reverts"] or found["reverted_by"]
        )
        undo = f" `rsi revert {number}` undoes it." if can_revert else ""
        raise Refused(f"Adoption {number} is {found['state']}, so there is no approval to withdraw.{undo}")
    return found
