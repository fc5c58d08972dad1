"""A harness's score on a suite, in the terminal."""

from rsi_cli.output import say
from rsi_cli.render.table import show_section
from rsi_core.text import dollars
from rsi_core.trials import wording
from rsi_core.trials.views import ScoredTask, ScoreView


def _row(task: ScoredTask) -> tuple[object, ...]:
    usd, tokens = task["usd"], task["tokens"]
    costs = ("-", "-") if usd is None or tokens is None else (dollars(usd), f"{tokens:,.0f}")
    return task["id"], f"{task['passed']} of {task['rollouts']}", *costs, task["errored"]


def show(score: ScoreView) -> None:
    show_section(map(_row, score["tasks"]), ("task", "passed", "dollars", "tokens", "errored"))
    say()
    say(wording.score(score), bold=True)
    say("\n".join(wording.score_remarks(score)))
