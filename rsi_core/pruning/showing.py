"""A pruning's results as the one view that the terminal, the gate and the dashboard show."""

from collections.abc import Collection

from rsi_core.harness.guards.refusal import shown
from rsi_core.pruning import rounds
from rsi_core.pruning.records import LEAN, Lean, PartRecord, Split
from rsi_core.pruning.views import PartView, PruningView
from rsi_core.runs.results import Results


def view(results: Results, label: str = LEAN) -> PruningView | None:
    """With the decisions behind the candidate `label`. None unless the run has split a harness. Pass all results."""
    if not isinstance(split := results.get("split"), Split):
        return None
    lean = results.of("lean").get(label)
    done = [(step.draw, each.status == "passed") for step, each in rounds.scored(results)]
    whole = [passed for draw, passed in done if not draw.left_out]
    measured = rounds.measured(results)
    return PruningView(
        parts=[_part(each) for each in (lean if isinstance(lean, Lean) else split).parts],
        rollouts=len(done),
        passed=sum(passed for _, passed in done),
        max_rollouts=split.rollouts,
        whole_rollouts=len(whole),
        whole_passed=sum(whole),
        blind=measured is not None and not measured.effects,
    )


def keeping(pruning: PruningView, places: Collection[str]) -> PruningView:
    """The view of a review in which the user keeps the parts at these places."""
    parts: list[PartView] = [
        {**part, "decision": "kept", "reason": "you keep it"}
        if f"{part['path']}:{part['line']}" in places
        else part
        for part in pruning["parts"]
    ]
    return {**pruning, "parts": parts}


def _part(record: PartRecord) -> PartView:
    part = record.part
    return PartView(
        kind=part.kind,
        path=part.path,
        line=part.line,
        title=shown(part.title),
        tokens=part.tokens,
        tokens_on_demand=part.tokens_on_demand,
        effect=record.effect,
        interval=record.interval,
        decision=record.decision,
        reason=record.reason,
    )
