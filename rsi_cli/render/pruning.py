"""A pruning's parts, in a run's status and at the gate."""

from rsi_cli.output import say
from rsi_cli.render.table import show_table
from rsi_core.pruning import wording
from rsi_core.pruning.views import PruningView


def show(pruning: PruningView, *, parts: bool = True, err: bool = False) -> None:
    if parts:
        say(err=err)
        show_table(wording.rows(pruning), wording.HEADER, err)
    say(f"\n{wording.summary(pruning)}", err=err)
