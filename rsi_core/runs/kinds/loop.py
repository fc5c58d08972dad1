"""`rsi start`: probe, propose, compose and select, and perhaps try the selected candidate on a suite."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, Self

from pydantic import model_validator

from rsi_core.forecast.records import Stage
from rsi_core.runs import benefit
from rsi_core.runs.board import Board, End, Waiting
from rsi_core.runs.kinds.probe import probe_references
from rsi_core.runs.kinds.trial import WithTrial
from rsi_core.runs.steps import BASE, Chosen, Edited, EditorStep, ProbeStep, TrialStep
from rsi_core.runs.submission import Traits
from rsi_core.settings.schema import Settings
from rsi_core.trials import pairs
from rsi_core.trials.requirements import MARGIN, PHRASES
from rsi_core.wire.views import LEVERS


class LoopRun(WithTrial):
    traits = Traits(
        queues=("probe", "edit"),
        lock="always",
        history=True,
        candidates="alternatives",
        edits=True,
        counts="probes",
    )

    kind: Literal["loop"] = "loop"

    def plan(self, board: Board, settings: Settings) -> End:
        selected = _improve(board, settings)
        final = board.results.of("compose").get(selected)
        if not (isinstance(final, Edited) and final.differs):
            return End("unchanged", selected)
        end = End("pending", selected, benefit.regression(board.results, selected))
        if self.trial:
            aimed = self.trial.aimed(self.aim(settings))
            trial = TrialStep(kind="arrange", surface=selected, trial=aimed)
            verdict = pairs.play(board, trial)
            required, met = trial.trial.require or "better", board.tallies[trial.label].met
            if required not in met:
                unmet = f"its trial did not find it {PHRASES[required]}"
                return _held(end, f"its trial's verdict is {verdict}" if required == "better" else unmet)
            # "No worse" is no sign of a benefit, so it lifts no doubt.
            if "better" in met or ("cheaper" in met and self.trial.margin <= MARGIN):
                return end
        end = _held(end, final.doubt(selected))
        found = None if self.fake else benefit.assess(board.results, selected)
        return replace(end, hold=end.hold or benefit.NO_SIGN) if found and not found["shown"] else end

    def describe(self, settings: Settings, host: str) -> str:
        k, (probes, editors) = settings.k, self.expected_counts(settings)
        work = f"{probes} probes, {editors} editors{' and a judge' if k > 1 else ''} (k={k}, {settings.mode})"
        if self.trial:
            work += f", then up to {self.trial.rollouts} rollouts in pairs,"
        return self.with_agent(work, settings.solver_model, settings, host)

    def stages(self, settings: Settings) -> list[Stage]:
        rounds, width = (1, settings.k) if settings.mode == "parallel" else (settings.k, 1)
        proposals = [Stage("editor", 2 * width), Stage("probe", 2 * width)]
        finals = [Stage("editor", width), Stage("probe", width)]
        judge = [Stage("editor", 1)] if settings.k > 1 else []
        return [Stage("probe", settings.k), *(proposals + finals) * rounds, *judge, *super().stages(settings)]

    def expected_counts(self, settings: Settings) -> tuple[int, int]:
        return 4 * settings.k, 3 * settings.k

    @model_validator(mode="after")
    def _tries_its_own_candidate(self) -> Self:
        if self.trial and (self.trial.is_of_a_surface or self.trial.run):
            raise ValueError(
                "a loop tries the candidate that it selects, so its trial names no surface or run"
            )
        return self


def _held(end: End, reason: str | None) -> End:
    return replace(end, hold=", and ".join(filter(None, [end.hold, reason])) or None)


def _improve(board: Board, settings: Settings) -> str:
    """Returns the label of the surface that is selected."""
    references = probe_references(board, settings)
    everyone = range(settings.k)
    rounds = [list(everyone)] if settings.mode == "parallel" else [[i] for i in everyone]
    base, seen, final_probes = BASE, references, []
    for members in rounds:
        proposers = [
            EditorStep(
                kind="propose", label=f"{lever}{i}", role="proposal", lever=lever, surface=base, probes=seen
            )
            for i in members
            for lever in LEVERS
        ]
        proposals = board.wait(_edit_and_probe(board, proposers))
        composers = [
            EditorStep(
                kind="compose",
                label=f"final{i}",
                role="final",
                surface=base,
                probes=seen,
                proposals=proposals,
            )
            for i in members
        ]
        final_probes += _edit_and_probe(board, composers)
        last = final_probes[-1]
        if any(probe.name not in board.results for probe in final_probes):
            raise Waiting
        base, seen = last.label, [last.label, *references] if board.succeeded(last) else references
    finals = board.wait(final_probes)

    if settings.k > 1:
        choice = board.result(EditorStep(kind="select", probes=[references[0], *finals]))
        if isinstance(choice, Chosen) and choice.label:
            return choice.label if choice.label in finals else BASE
    # The only place that fails open: without a judge's answer, the first final stands.
    return finals[0]


def _edit_and_probe(board: Board, editors: Sequence[EditorStep]) -> list[ProbeStep]:
    """Run editors, and probe each one's surface as soon as it is there. Returns the probes."""
    board.run(editors)
    probes = [
        ProbeStep(
            kind="probe", label=editor.label, surface=editor.label, role=editor.role, lever=editor.lever
        )
        for editor in editors
    ]
    # An editor that errored leaves its base to be probed. That is not worth paying for if all of them do.
    if any(map(board.succeeded, editors)):
        board.run(
            [probe for editor, probe in zip(editors, probes, strict=True) if editor.name in board.results]
        )
    board.wait(editors)
    return probes
