"""The warning that no measurement shows a benefit of a candidate. It is printed before anything else."""

from rsi_cli.output import say
from rsi_core.wire.views import Benefit, RunView


def no_sign(benefit: Benefit | None) -> str | None:
    """The warning, if there is cause for it."""
    return benefit["text"] if benefit and not benefit["shown"] else None


def no_sign_for(run: RunView, label: str | None = None) -> str | None:
    """The same for one of a run's candidates. Default: the selected one."""
    return no_sign(run["benefits"].get(label or run["selected"] or ""))


def show_no_sign(warning: str | None, err: bool = False) -> None:
    if warning:
        say(warning, "yellow", bold=True, err=err)
