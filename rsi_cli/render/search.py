"""A search's edits and its conclusion, in a run's status and at the gate, and its progress."""

from rsi_cli.output import say
from rsi_cli.render.table import show_table
from rsi_core.evolution import wording
from rsi_core.evolution.views import EditView, EvolutionView
from rsi_core.forecast import wording as forecasts
from rsi_core.text import one_line
from rsi_core.wire.views import RunView


def show_edits(search: EvolutionView, err: bool = False) -> None:
    say(f"\n{wording.summary(search)}", err=err)
    if search["edits"]:
        say(err=err)
        show_table(((edit["label"], _told(edit)) for edit in wording.in_order(search)), err=err)
        say(f"\n{wording.TRAINING}", err=err)


def _told(edit: EditView) -> str:
    where = ", ".join(f"{each['rollout']} ({one_line(each['task'], 60)})" for each in edit["answers"])
    lines = (
        wording.fate(edit),
        wording.change(edit),
        wording.answers(edit),
        where and f"Seen in {where}",
        edit["notes"] and f"The editor says: {' '.join(edit['notes'].split())}",
    )
    return "\n".join(filter(None, lines))


def show_conclusion(search: EvolutionView, err: bool = False) -> None:
    say(wording.conclusion(search), "green" if search["proved"] else "yellow", bold=True, err=err)


def time_left(run: RunView) -> str | None:
    """The forecast is for the whole budget, which a run may not use up."""
    if run["state"] == "done" or not (forecast := forecasts.latest(run)):
        return None
    return f"up to about {forecasts.duration(forecast['minutes'] * 60 - run['seconds'])} left"
