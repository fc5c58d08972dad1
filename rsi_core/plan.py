"""The plan of a run: a pure function from the results so far to the steps that can start, or to its end."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from rsi_core.errors import BudgetError
from rsi_core.requests import RunKind
from rsi_core.settings import Settings
from rsi_core.steps import BASE, Chosen, Edited, Errored, Probed, Result, Step
from rsi_core.views import Outcome


@dataclass(frozen=True)
class End:
    outcome: Outcome
    selected: str | None = None
    # Why the selected candidate must be looked at by a person.
    hold: str | None = None
    error: Errored | None = None
    # The errored steps that ended the run. Resuming it tries them again.
    blamed: Sequence[str] = ()


@dataclass
class Plan:
    results: Mapping[str, Result]
    # Every step whose inputs are done, finished or not.
    steps: list[Step] = field(default_factory=list)
    end: End | None = None

    def run(self, steps: Sequence[Step]) -> None:
        self.steps += steps

    def succeeded(self, step: Step) -> bool:
        return step.name in self.results and not isinstance(self.results[step.name], Errored)

    def wait(self, steps: Sequence[Step]) -> list[str]:
        """Go on only when all are finished and one has a result. Returns the labels of those that have."""
        errors = {s.name: error for s in steps if isinstance(error := self.results.get(s.name), Errored)}
        blamed = [name for name, error in errors.items() if error.code == BudgetError.code]
        if blamed or len(errors) == len(steps):
            blamed = blamed or list(errors)
            self.end = End("failed", error=errors[blamed[0]], blamed=blamed)
        if self.end or any(step.name not in self.results for step in steps):
            raise _Stop
        return [step.label for step in steps if step.name not in errors]


class _Stop(Exception):
    """Nothing further can be planned yet."""


def plan(kind: RunKind, settings: Settings, results: Mapping[str, Result]) -> Plan:
    board = Plan(results)
    with suppress(_Stop):
        board.end = _check(board) if kind == "check" else _improve(board, kind, settings)
    return board


def _check(board: Plan) -> End:
    board.run([Step(kind="check")])
    board.wait([Step(kind="check")])
    return End("probed")


def _improve(board: Plan, kind: RunKind, settings: Settings) -> End:
    board.run([Step(kind="snapshot")])
    board.wait([Step(kind="snapshot")])
    if kind == "access":
        return End("probed")

    probes = [Step(kind="probe", label=f"ref{i}") for i in range(settings.k)]
    board.run(probes)
    references = board.wait(probes)
    if kind == "probe":
        return End("probed")

    everyone = range(settings.k)
    rounds = [list(everyone)] if settings.mode == "parallel" else [[i] for i in everyone]
    base, seen, final_probes = BASE, references, []
    for members in rounds:
        proposers = [
            Step(kind="propose", label=f"{lever}{i}", surface=base, probes=seen)
            for i in members
            for lever in ("inv", "dom")
        ]
        candidates = board.wait(_edit_and_probe(board, proposers))
        composers = [
            Step(kind="compose", label=f"final{i}", surface=base, probes=seen, proposals=candidates)
            for i in members
        ]
        final_probes += _edit_and_probe(board, composers)
        last = final_probes[-1]
        if any(probe.name not in board.results for probe in final_probes):
            raise _Stop
        base, seen = last.label, [last.label, *references] if board.succeeded(last) else references
    finals = board.wait(final_probes)

    selected = finals[0]
    if settings.k > 1:
        judge = Step(kind="select", probes=[references[0], *finals])
        board.run([judge])
        if (choice := board.results.get(judge.name)) is None:
            raise _Stop
        # The only place that fails open: without a judge, the first final stands.
        if isinstance(choice, Chosen) and choice.label:
            selected = choice.label if choice.label in finals else BASE
    return _decide(board.results, references, selected)


def _edit_and_probe(board: Plan, editors: Sequence[Step]) -> list[Step]:
    """Run editors, and probe each one's surface as soon as it is there. Returns the probes."""
    board.run(editors)
    probes = [Step(kind="probe", label=editor.label, surface=editor.label) for editor in editors]
    # An editor that errored leaves its base to be probed. That is not worth paying for if all of them do.
    if any(map(board.succeeded, editors)):
        board.run(
            [probe for editor, probe in zip(editors, probes, strict=True) if editor.name in board.results]
        )
    board.wait(editors)
    return probes


def _decide(results: Mapping[str, Result], references: Sequence[str], selected: str) -> End:
    if selected not in differing(results):
        return End("unchanged", selected)

    def passed(label: str) -> bool:
        result = results[f"probe:{label}"]
        return isinstance(result, Probed) and result.status == "passed"

    regressed = all(map(passed, references)) and not passed(selected)
    hold = f"every reference probe passed the verifier, and {selected} did not" if regressed else None
    return End("pending", selected, hold)


def differing(results: Mapping[str, Result]) -> list[str]:
    """The finals whose surface is not today's."""
    return sorted(
        name.removeprefix("compose:")
        for name, result in results.items()
        if name.startswith("compose:") and isinstance(result, Edited) and result.differs
    )
