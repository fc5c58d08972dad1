"""Between a run's steps and the search, which knows only numbers."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from rsi_core.evolution.records import Answered, Decided, Divided, EditRecord
from rsi_core.evolution.rounds import TrainStep
from rsi_core.metering.cost import in_one_unit
from rsi_core.runs.amending import Amended, AmendStep, Tried
from rsi_core.runs.results import Results
from rsi_core.runs.steps import Probed
from rsi_core.search.state import Edit, Outcome, Proposal, Request, State
from rsi_core.trials import series


def label(edit: int) -> str:
    """Of the step that makes an edit."""
    return f"edit{edit}"


def labels(edits: Iterable[int]) -> list[str]:
    return list(map(label, edits))


class Translator:
    """Give it all of a run's results."""

    def __init__(self, results: Results) -> None:
        self._results, self._divided = results, results["divide"].expect(Divided)

    @cached_property
    def _rollouts(self) -> dict[int, tuple[TrainStep, Probed]]:
        done = series.scored(self._results)
        return {step.rollout: (step, result) for step, result in done if isinstance(step, TrainStep)}

    def amended(self, edit: int) -> Amended | None:
        """None if its editor errored."""
        return found if isinstance(found := self._results.get(f"amend:{label(edit)}"), Amended) else None

    def outcomes(self, state: State, usd: Mapping[str, float]) -> list[Outcome]:
        """Of the state's batch. `usd` is by the names of steps. Tokens stand in for dollars if no rollout cost any."""
        costs = in_one_unit([result.cost for _, result in self._rollouts.values()])
        amounts = dict(zip(self._rollouts, costs, strict=True))
        done = (self._rollouts[each.id] for each in state.rollouts if each.id in self._rollouts)
        return [
            Outcome(
                rollout=step.rollout,
                passed=result.status == "passed",
                cost=amounts[step.rollout],
                usd=usd.get(step.name, 0),
                cause=result.cause.key if result.cause else "",
            )
            for step, result in done
        ]

    def proposals(self, state: State, usd: Mapping[str, float]) -> list[Proposal]:
        return [
            Proposal(
                edit=request.edit,
                valid=bool(made.diff),
                fingerprint=made.fingerprint,
                size=made.size,
                usd=usd.get(f"amend:{label(request.edit)}", 0),
            )
            for request in state.requests
            if (made := self.amended(request.edit))
        ]

    def decided(self, before: State, after: State, number: int) -> Decided:
        """The result of the step that plans the round with that number."""
        known = {
            edit.number: edit.round
            for each in self._results.values()
            if isinstance(each, Decided)
            for edit in each.edits
        }
        same = {(edit.id, edit.fate, edit.score) for edit in before.edits}
        changed = [edit for edit in after.edits if (edit.id, edit.fate, edit.score) not in same]
        return Decided(
            rollouts=list(after.rollouts),
            editors=[self._editor(request, after) for request in after.requests],
            end=after.end,
            spent=after.spent,
            edits=[self._record(edit, known.get(edit.id, number - 1)) for edit in changed],
        )

    def _editor(self, request: Request, state: State) -> AmendStep:
        return AmendStep(
            kind="amend",
            label=label(request.edit),
            base=labels(request.base),
            aim=request.aim,
            shown=[self._rollouts[each][0].label for each in request.shown],
            contrast=[self._rollouts[each][0].label for each in request.contrast],
            tried=[Tried(label=label(each), fate=state.edit(each).fate) for each in request.tried],
            training=sorted(self._divided.training),
        )

    def _record(self, edit: Edit, number: int) -> EditRecord:
        made, shown = self.amended(edit.id), [self._rollouts[each] for each in edit.request.shown]
        causes = (result.cause for _, result in shown if result.cause)
        return EditRecord(
            number=edit.id,
            label=label(edit.id),
            round=number,
            aim=edit.request.aim,
            cause=next((each.phrase for each in causes if each.key == edit.request.cause), ""),
            answers=[
                Answered(rollout=step.label, task=self._divided.training[step.task]) for step, _ in shown
            ],
            notes=(made.notes or made.fallback or "") if made else "Its editor's step errored.",
            diff=made.diff if made else "",
            fate=edit.fate,
            score=edit.score,
        )
