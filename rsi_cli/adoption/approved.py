"""Approvals that wait for this checkout. A command delivers only those that it was asked for."""

from collections.abc import Callable

from rsi_cli import output
from rsi_cli.adoption import delivery
from rsi_cli.adoption.steps import wait
from rsi_cli.api.client import Client
from rsi_cli.project import location
from rsi_cli.render.run import describe_approval, show_delivered
from rsi_core.errors import Refused
from rsi_core.wire.views import AdoptionView, Waiting

Choice = Callable[[Waiting], bool]


def deliver(client: Client, is_wanted: Choice) -> list[AdoptionView]:
    """Deliver the chosen ones, oldest first. The caller shows the last."""
    here, delivered = location.find(), list[AdoptionView]()
    while True:
        waiting = delivery.waiting(client, here)
        if (chosen := next(filter(is_wanted, waiting), None)) is None:
            return delivered
        if delivered:
            show_delivered(delivered[-1])
        refuse_interrupted(waiting, is_wanted)
        if chosen["first"]:
            raise Refused(
                f"The approval of {describe_approval(chosen)} builds on an earlier one that is not delivered. "
                f"Deliver that first with `{chosen['first']}`, or take this one back with `{_withdrawal(chosen)}`."
            )
        output.progress(f"Delivering {describe_approval(chosen)}, which is approved already.")
        number = chosen["adoption"] or wait(client, chosen["run"], chosen["step"])["adoption"]
        delivered.append(delivery.deliver(client, here, str(number)))


def was_interrupted(waiting: Waiting) -> bool:
    return waiting["begun"]


def refuse_interrupted(waiting: list[Waiting], is_wanted: Choice) -> None:
    """An interrupted delivery must be finished or withdrawn before another one begins."""
    for each in waiting:
        if was_interrupted(each) and not is_wanted(each):
            raise Refused(
                f"The delivery of {describe_approval(each)} is not finished. "
                f"`{each['command']}` finishes it, and `{_withdrawal(each)}` restores the files."
            )


def note_skipped(client: Client, is_wanted: Choice) -> None:
    """Say which approvals a command is about to leave waiting."""
    waiting = delivery.waiting(client, location.find())
    refuse_interrupted(waiting, is_wanted)
    for each in waiting:
        if not is_wanted(each):
            output.progress(
                f"note: {describe_approval(each)} is approved and not delivered. "
                f"`{each['command']}` writes it, and `{_withdrawal(each)}` takes it back."
            )


def _withdrawal(waiting: Waiting) -> str:
    return f"rsi withdraw {waiting['adoption'] or '--run ' + waiting['run']}"
