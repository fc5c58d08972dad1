"""When a trial has shown what was required of it."""

from typing import Literal, get_args

from rsi_core.settings.requirement import Requirement
from rsi_core.trials.betting import Verdict

CostVerdict = Literal["cheaper", "dearer", "inconclusive"]
REQUIREMENTS: tuple[Requirement, ...] = get_args(Requirement)
PHRASES: dict[Requirement, str] = {
    "better": "better",
    "cheaper": "cheaper and no worse",
    "no-worse": "no worse",
}
# The loss of pass rate that "no worse" rules out, unless a trial names another. The gate takes no wider one.
MARGIN = 0.1
MIN_MARGIN, MAX_MARGIN = 0.01, 0.5


def met(verdict: Verdict | None, cost_verdict: CostVerdict | None, no_worse: bool) -> set[Requirement]:
    """`cheaper` includes "no worse", or a harness that gives up at once would win."""
    holds: dict[Requirement, bool] = {
        "better": verdict == "better",
        "cheaper": cost_verdict == "cheaper" and no_worse,
        "no-worse": no_worse,
    }
    return {requirement for requirement in REQUIREMENTS if holds[requirement]}
