"""What is said about a search, the same in the terminal, at the gate and on the dashboard."""

from typing import Literal

from rsi_core.evolution.views import EditView, EvolutionView
from rsi_core.text import count, one_line
from rsi_core.trials.requirements import PHRASES

TRAINING = "Training tasks decided these fates, so they prove nothing. Only the trial on held-out tasks does."
# In the order in which edits are listed.
_FATES = {
    "kept": "kept",
    "racing": "being tried",
    "undecided": "dropped: the budget ended first",
    "pruned": "dropped: not needed in the end",
    "harmful": "dropped: it harmed other tasks",
    "conflict": "dropped: it conflicts with a kept edit",
    "no_gain": "dropped: it did not help",
    "repeat": "dropped: it repeats an earlier edit",
    "invalid": "no usable edit came",
}


def gain(finding: str | None) -> Literal["better", "cheaper"] | None:
    return "better" if finding == "better" else "cheaper" if finding == "cheaper" else None


def kept(search: EvolutionView) -> list[EditView]:
    return [edit for edit in search["edits"] if edit["fate"] == "kept"]


def in_order(search: EvolutionView) -> list[EditView]:
    return sorted(search["edits"], key=lambda edit: list(_FATES).index(edit["fate"]))


def grouped(search: EvolutionView) -> dict[str, list[EditView]]:
    """The edits that are kept, being tried and dropped. An empty group is left out."""
    groups: dict[str, list[EditView]] = {}
    for edit in in_order(search):
        groups.setdefault(fate(edit) if edit["fate"] in ("kept", "racing") else "dropped", []).append(edit)
    return groups


def fate(edit: EditView) -> str:
    return _FATES[edit["fate"]]


def change(edit: EditView) -> str:
    """The first line that it adds, or else the first that it removes."""
    lines = [line for line in edit["diff"].split("\n") if not line.startswith(("+++ ", "--- "))]
    changed = [line for sign in "+-" for line in lines if line[:1] == sign and line[1:].strip(" \r-")]
    more = f" (and {count(len(changed) - 1, 'more line')})" if changed[1:] else ""
    return f"{changed[0][0]} {one_line(changed[0][1:], 160)}{more}" if changed else ""


def answers(edit: EditView) -> str:
    rollouts = count(len(edit["answers"]), "costly rollout" if edit["aim"] == "cost" else "failure")
    return f"It answers {rollouts}{': ' if edit['cause'] else ''}{' '.join(edit['cause'].split())}"


def standing(search: EvolutionView) -> str:
    stage = "After the search" if search["searched"] else f"Round {search['rounds']}"
    if not search["edits"]:
        return f"{stage}: no edit tried yet"
    return f"{stage}: {len(kept(search))} of {count(len(search['edits']), 'edit')} kept"


def summary(search: EvolutionView) -> str:
    work = f"{count(search['rounds'], 'round')} and {count(search['rollouts'], 'rollout')}"
    tasks = count(len(search["training"]), "training task")
    edits = f"{len(kept(search))} of {count(len(search['edits']), 'edit')}"
    if search["searched"]:
        return f"The search took {work} on {tasks}, and kept {edits}."
    return f"The search has begun {work} on {tasks}, and so far keeps {edits}."


def proof(found: Literal["better", "cheaper"]) -> str:
    return f"A gain is proved: a trial found the harness {PHRASES[found]} on held-out tasks."


def conclusion(search: EvolutionView) -> str:
    """Whether a gain is proved. The trial's own lines have the figures."""
    if search["proved"]:
        return proof(search["proved"])
    if not search["searched"]:
        return "No gain is proved yet: the search has not ended, and nothing has been tried on the held-out tasks."
    if not kept(search):
        return "No gain is proved: the search kept no edit, so nothing was tried on the held-out tasks."
    match search["verdict"]:
        case None:
            return "No gain is proved yet: the closing trial on held-out tasks has no verdict."
        case "better":
            return "No gain is proved: rollouts of the fake agent show nothing about a real one."
        case "worse":
            return "No gain is proved: a trial found the harness worse on held-out tasks."
    return "No gain is proved: the closing trial on held-out tasks did not show the gain that it tested for."
