"""Every kind of run and every kind of step, by name."""

from collections.abc import Callable

from rsi_core.evolution.records import Decided, Divided, Evolved, SuitePacked
from rsi_core.evolution.rounds import DecideStep, TrainStep
from rsi_core.planting import records as planting
from rsi_core.pruning import records, rounds
from rsi_core.runs import amending, steps
from rsi_core.runs.kinds import (
    apply,
    diagnostics,
    draft,
    evolve,
    imported,
    lint,
    loop,
    make,
    probe,
    prune,
    reflect,
    score,
    suite,
    trial,
)
from rsi_core.runs.steps import Step, StepKind
from rsi_core.runs.submission import Submission, Traits

RUN_KINDS: dict[str, type[Submission]] = {
    "loop": loop.LoopRun,
    "probe": probe.ProbeRun,
    "reflect": reflect.ReflectRun,
    "trial": trial.TrialRun,
    "apply": apply.ApplyRun,
    "suite": suite.SuiteRun,
    "make": make.MakeRun,
    "prune": prune.PruneRun,
    "evolve": evolve.EvolveRun,
    "score": score.ScoreRun,
    "lint": lint.LintRun,
    "draft": draft.DraftRun,
    "check": diagnostics.CheckRun,
    "tryout": diagnostics.TryoutRun,
    "access": diagnostics.AccessRun,
    "forecast": diagnostics.ForecastRun,
    "imported": imported.ImportedRun,
}

# `rsi_worker.steps.BY_KIND` has their bodies, and `rsi_api.ledger.runs.effects` what they change in the ledger.
STEP_KINDS: dict[str, StepKind] = {
    "forecast": StepKind(Step, steps.Rated, None),
    "snapshot": StepKind(Step, steps.Pinned, "probe"),
    "probe": StepKind(steps.ProbeStep, steps.Probed, "probe", work="probe", spender="solver"),
    "propose": StepKind(steps.EditorStep, steps.Edited, "edit", work="editor", spender="editor"),
    "compose": StepKind(steps.EditorStep, steps.Edited, "edit", work="editor", spender="editor"),
    "amend": StepKind(amending.AmendStep, amending.Amended, "edit", work="editor", spender="editor"),
    "select": StepKind(steps.EditorStep, steps.Chosen, "edit", work="editor", spender="judge"),
    "suggest": StepKind(Step, steps.Suggested, "edit", hostless=True),
    "diagnose": StepKind(Step, steps.Diagnosed, "edit", work="editor", spender="editor"),
    "vet": StepKind(steps.TaskStep, steps.Vetted, "probe", hostless=True),
    "rewrite": StepKind(steps.TaskStep, steps.Rewritten, "edit", work="rewrite", spender="editor"),
    "baseline": StepKind(steps.TaskStep, planting.Baseline, "probe", hostless=True),
    "pick": StepKind(planting.PickStep, planting.Picked, "probe", hostless=True),
    "plant": StepKind(planting.PlantStep, planting.TriedFaults, "probe", hostless=True),
    "arrange": StepKind(steps.TrialStep, steps.Arranged, "probe", hostless=True),
    "rollout": StepKind(steps.RolloutStep, steps.Probed, "probe", work="probe", spender="trial"),
    "split": StepKind(Step, records.Split, "probe", hostless=True),
    "weigh": StepKind(rounds.WeighStep, rounds.Weighed, "probe", hostless=True),
    "screen": StepKind(rounds.ScreenStep, steps.Probed, "probe", work="probe", spender="screening"),
    "lean": StepKind(Step, records.Lean, "probe", hostless=True),
    "pack": StepKind(Step, SuitePacked, "probe", hostless=True),
    "divide": StepKind(Step, Divided, "probe", hostless=True),
    "decide": StepKind(DecideStep, Decided, "probe", hostless=True),
    "train": StepKind(TrainStep, steps.Probed, "probe", work="probe", spender="search"),
    "join": StepKind(Step, Evolved, "probe", hostless=True),
    "identify": StepKind(Step, steps.Identified, "probe", hostless=True),
    "score": StepKind(steps.SeriesStep, steps.Probed, "probe", work="probe", spender="solver"),
    "lint": StepKind(Step, lint.Linted, "probe", hostless=True),
    "draft": StepKind(Step, draft.Drafted, "edit", work="editor", spender="editor"),
    "check": StepKind(Step, steps.Checked, "probe"),
    "tryout": StepKind(Step, steps.TriedOut, "probe", hostless=True),
    "review": StepKind(
        steps.AdoptionStep, steps.Reviewed, "adopt", hostless=True, aftermath=True, noted=False
    ),
    "load": StepKind(Step, steps.Loaded, "probe", stub_model=True, aftermath=True, noted=False),
    # The gate goes on without a host that gives no answer, and the next review asks it again.
    "crosscheck": StepKind(
        steps.CrossCheckStep,
        steps.CrossChecked,
        "probe",
        stub_model=True,
        aftermath=True,
        noted=False,
        retried=False,
    ),
    "adopt": StepKind(steps.AdoptionStep, steps.Issued, "adopt", hostless=True, aftermath=True, noted=False),
    # The reconciler decides when to look at a remote again.
    "track": StepKind(
        steps.TrackStep, steps.Tracked, "adopt", hostless=True, aftermath=True, noted=False, retried=False
    ),
    "reflect": StepKind(steps.LessonStep, steps.Reflected, "edit", aftermath=True, spender="reflector"),
}
# Release 0.1.0 accepted these fields on a run of any kind.
_IGNORED = {"call_model", "intent"}


def kinds_where(test: Callable[[Traits], object]) -> list[str]:
    return [name for name, kind in RUN_KINDS.items() if test(kind.traits)]


def read_submission(body: object) -> Submission:
    """From a request or the ledger. Release 0.1.0 wrote the fields of all kinds, and left the other kinds' empty."""
    if not isinstance(body, dict) or (kind := RUN_KINDS.get(str(body.get("kind")))) is None:
        raise ValueError(f"`kind` must be one of {', '.join(RUN_KINDS)}")
    if body.get("intent") not in (None, *RUN_KINDS):
        raise ValueError(f"`intent` must be one of {', '.join(RUN_KINDS)}")
    for field in sorted(body.keys() - kind.model_fields.keys() - _IGNORED):
        if body[field] and any(field in other.model_fields for other in RUN_KINDS.values()):
            raise ValueError(f"`{field}` does not fit a {body['kind']} run")
    return kind.model_validate(body)
