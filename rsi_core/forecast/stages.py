"""The steps of each kind of run that call a model. A kind of run that spends is added here."""

from dataclasses import dataclass

from rsi_core.forecast.views import Work
from rsi_core.settings.schema import Settings
from rsi_core.wire.requests import Submission


@dataclass(frozen=True)
class Stage:
    """Steps that can run side by side. The next stage waits for them."""

    work: Work
    steps: int
    # Whether the run may do without some of them.
    at_most: bool = False


def of(submission: Submission, settings: Settings) -> list[Stage]:
    kind = submission.intent or submission.kind
    stages = [Stage("probe", settings.k)] if kind in ("loop", "probe") else []
    if kind == "loop":
        stages += _improvement(settings)
    if submission.trial:
        stages.append(Stage("probe", submission.trial.max_rollouts // 2 * 2, at_most=True))
    if submission.reflection and submission.reflection.diagnose:
        stages.append(Stage("editor", 1))
    if submission.vetting and submission.vetting.rewrite:
        stages.append(Stage("rewrite", submission.vetting.tasks, at_most=True))
    return stages


def _improvement(settings: Settings) -> list[Stage]:
    rounds, width = (1, settings.k) if settings.mode == "parallel" else (settings.k, 1)
    proposals = [Stage("editor", 2 * width), Stage("probe", 2 * width)]
    finals = [Stage("editor", width), Stage("probe", width)]
    judge = [Stage("editor", 1)] if settings.k > 1 else []
    return [*(proposals + finals) * rounds, *judge]
