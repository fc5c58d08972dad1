"""The plan of a run: a pure function from the results so far to the steps that can start, or to its end."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from rsi_core.runs import benefit
from rsi_core.runs.board import Board, End, Waiting
from rsi_core.runs.candidates import differing, doubt, suggestions
from rsi_core.runs.steps import BASE, Chosen, Result, Step, Suggested, Vetted
from rsi_core.settings.schema import Settings
from rsi_core.trials import pairs
from rsi_core.wire.requests import Reflection, RunKind, Submission, Vetting


def plan(submission: Submission, settings: Settings, results: Mapping[str, Result]) -> Board:
    board = Board(results)
    with suppress(Waiting):
        board.end = _whole(board, submission, settings)
    return board


def _whole(board: Board, submission: Submission, settings: Settings) -> End:
    kind, trial = submission.kind, submission.trial
    if submission.forecast:
        _forecast(board, submission)
    if kind == "forecast":
        return End("probed")
    if submission.reflection:
        return _reflect(board, submission.reflection)
    if submission.vetting:
        return _vet(board, submission.vetting)
    if submission.tryout:
        board.require(Step(kind="tryout"))
        return End("probed")
    board.require(Step(kind="check" if kind == "check" else "snapshot"))
    end = _improve(board, kind, settings) if kind in ("loop", "probe") else End("probed")
    if end.outcome == "unchanged":
        return end
    if not trial:
        end = _held(end, doubt(board.results, end.selected or BASE))
        return end if submission.fake else _hold_without_sign(board.results, end)
    verdict = pairs.play(board, end.selected or BASE, trial.max_rollouts, settings.max_parallel)
    if kind == "trial" or verdict == "better":
        return end
    return _held(end, f"its trial's verdict is {verdict}")


def _held(end: End, reason: str | None) -> End:
    return replace(end, hold=", and ".join(filter(None, [end.hold, reason])) or None)


def _hold_without_sign(results: Mapping[str, Result], end: End) -> End:
    found = benefit.assess(results, end.selected) if end.selected else None
    return replace(end, hold=end.hold or benefit.NO_SIGN) if found and not found["shown"] else end


def _forecast(board: Board, submission: Submission) -> None:
    """It comes first, except that a remote's settings are known only once it has been fetched."""
    if submission.source.type == "remote":
        board.require(Step(kind="snapshot"))
    if submission.reflection or submission.vetting:
        # These have results even if there is no model.
        board.result(Step(kind="forecast"))
    else:
        board.require(Step(kind="forecast"))


def _reflect(board: Board, reflection: Reflection) -> End:
    suggested = board.require(Step(kind="suggest"))
    if reflection.diagnose and isinstance(suggested, Suggested) and suggested.open_friction:
        board.result(Step(kind="diagnose"))
    return reflected(board.results)


def reflected(results: Mapping[str, Result]) -> End:
    labels = list(suggestions(results))
    return End("pending" if labels else "unchanged", labels[0] if len(labels) == 1 else None)


def _vet(board: Board, vetting: Vetting) -> End:
    steps = [Step(kind="vet", label=f"task{task}", task=task) for task in range(vetting.tasks)]
    steps += [
        step.model_copy(update={"kind": "rewrite"})
        for step in steps
        if vetting.rewrite
        and isinstance(found := board.results.get(step.name), Vetted)
        and found.status == "sound"
    ]
    board.run(steps)
    board.wait(steps)
    return End("probed")


def _improve(board: Board, kind: RunKind, settings: Settings) -> End:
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
            raise Waiting
        base, seen = last.label, [last.label, *references] if board.succeeded(last) else references
    finals = board.wait(final_probes)

    selected = finals[0]
    if settings.k > 1:
        choice = board.result(Step(kind="select", probes=[references[0], *finals]))
        # The only place that fails open: without a judge, the first final stands.
        if isinstance(choice, Chosen) and choice.label:
            selected = choice.label if choice.label in finals else BASE
    if selected not in differing(board.results):
        return End("unchanged", selected)
    return End("pending", selected, benefit.regression(board.results, selected))


def _edit_and_probe(board: Board, editors: Sequence[Step]) -> list[Step]:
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
