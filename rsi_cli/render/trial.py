"""A trial's result, in the terminal and as Markdown for a pull request."""

from rsi_cli.output import say
from rsi_cli.render.table import show_section
from rsi_core.text.markdown import escaped, table
from rsi_core.trials import changes, report, wording
from rsi_core.trials.views import TrialView
from rsi_core.wire.views import RunView

# The trial's fields that JSON repeats at its top level.
_FIGURES = (
    "verdict",
    "difference",
    "interval",
    "cost_verdict",
    "cost_ratio",
    "cost_interval",
    "no_worse",
    "margin",
    "covers",
)


def figures(run: RunView) -> dict[str, object]:
    shown: dict[str, object] = {**run["trial"]} if run["trial"] else {"no_worse": False}
    return {key: shown.get(key) for key in _FIGURES}


def _headline(trial: TrialView) -> str:
    return f"{trial['verdict'] or 'no verdict yet'}: {wording.finding(trial)}"


def _cost(trial: TrialView) -> str:
    return f"{wording.cost(trial)} {report.bill(trial)}".strip()


def _remarks(trial: TrialView) -> list[str]:
    return [remark for remark in (report.nothing_passed(trial), *report.remarks(trial)) if remark]


def show(trial: TrialView) -> None:
    if trial["label"]:
        say(f"\nTrial {trial['label']}")
    show_section(changes.rows(trial["changes"]), report.CHANGES)
    show_section(report.tasks(trial), report.TASKS)
    show_section(report.errored(trial), report.ERRORED)
    show_section(report.means(trial), report.MEANS)
    say()
    if trial["models"]:
        say(wording.models(trial["models"]))
    colour = {"better": "green", "worse": "red"}.get(trial["verdict"] or "")
    say(_headline(trial), colour, bold=True)
    say(_cost(trial), {"cheaper": "green", "dearer": "red"}.get(trial["cost_verdict"] or ""))
    say("\n".join([wording.loss(trial), *_remarks(trial)]))
    if trial["next"]:
        say(f"To go on: {trial['next']}")


def markdown(run: RunView) -> str:
    trial, fake = run["trial"], " (fake agent)" if run["fake"] else ""
    models = trial and trial["models"]
    blocks = [
        f"### {'Model' if models else 'Harness'} trial{fake}: {(trial and wording.upshot(trial)) or 'no verdict'}"
    ]
    blocks += [escaped(wording.models(models))] if models else []
    blocks += [escaped(run["reason"]["message"])] if run["reason"] else []
    if trial:
        blocks += [
            f"{wording.finding(trial)}, in run {run['run']}.",
            f"{_cost(trial)} {wording.loss(trial)}",
        ]
        blocks.append(table(report.MEANS, report.means(trial)))
        blocks += [table(report.CHANGES, changes.rows(trial["changes"]))] if trial["changes"] else []
        blocks.append(
            f"<details><summary>Each task</summary>\n\n{table(report.TASKS, report.tasks(trial))}\n\n</details>"
        )
        blocks += [table(report.ERRORED, report.errored(trial))] if trial["errored"] else []
        blocks.append(" ".join(map(escaped, _remarks(trial))))
        blocks += [f"To go on: `{trial['next']}`"] if trial["next"] else []
    return "\n\n".join(blocks)
