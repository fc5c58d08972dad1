"""Whether anything that was measured speaks for a candidate. docs/reference/adoption.md states these rules."""

from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from rsi_core.evolution.wording import gain, proof
from rsi_core.runs.results import Results
from rsi_core.runs.steps import Edited, Probed
from rsi_core.settings.requirement import Requirement
from rsi_core.text import count
from rsi_core.trials.requirements import PHRASES
from rsi_core.trials.standing import Standing
from rsi_core.wire.views import Benefit

# Only a candidate that cuts is judged by `no-worse` and `dearer`.
Finding = Literal["better", "cheaper", "no-worse", "dearer", "worse", "inconclusive"]
# A run's `hold`, when its selected candidate has nothing else against it.
NO_SIGN = "there is no sign that this helps"
OF_FAKE = "rollouts of the fake agent show nothing about a real one"
# The counts of a probe that a better harness lowers, by their fields.
_COUNTS = {"tool_errors": "tool errors", "rework": "rework", "turns": "turns"}


def assess(results: Results, label: str, trial: Finding | None = None) -> Benefit | None:
    """`trial` is what a trial of the candidate found. None means that it was neither probed nor judged."""
    if trial in ("better", "cheaper"):
        return _sign(f"a trial found {label} {PHRASES[trial]} on held-out tasks")
    if trial == "worse":
        return _no_sign(f"a trial found {label} worse on held-out tasks")
    if label not in (probed := results.of("probe")):
        return None
    probes = {name: result for name, result in probed.items() if isinstance(result, Probed)}
    if (own := probes.pop(label, None)) is None:
        return _no_sign(f"the probe of {label} errored, so nothing was measured")

    todays = _reference_labels(results)
    references = [probe for name, probe in probes.items() if name in todays]
    others = {name: probe for name, probe in probes.items() if name not in todays}
    passes = sum(probe.status == "passed" for probe in references)
    if own.status == "failed":
        alike = f"{label} failed the verifier, as the present harness did in {_share(references, passes)}"
        return _no_sign(regression(results, label) or alike)

    # One pass beside a harness that sometimes passes too may be luck, unless the other finals bear it out.
    finals = [name for name, result in results.of("compose").items() if isinstance(result, Edited)]
    borne_out = 4 * passes <= len(references) and all(
        others[name].status == "passed" for name in finals if name in others
    )
    if own.status == "passed" and (not passes or borne_out):
        return _sign(
            f"{label} passed the verifier, which the present harness failed in {_share(references, passes)}"
        )

    return _compare_effort(
        label,
        own,
        [probe for probe in references if probe.status == own.status],
        [probe for probe in others.values() if probe.status == own.status],
    )


def of_cut(trial: Standing) -> Finding | None:
    """What a trial found of a candidate that only takes text out. None if it settled nothing."""
    if trial.on_passes != "inconclusive":
        return trial.on_passes
    if trial.costs.verdict == "dearer":
        return "dearer"
    return "cheaper" if "cheaper" in trial.met else "no-worse" if trial.no_worse else None


def against_cut(trial: Finding | None) -> str | None:
    """Why a person must look at such a candidate."""
    if trial in ("worse", "dearer"):
        return f"a trial found the lean harness {trial}"
    return (
        None if trial in PHRASES else "no trial with a real agent has shown that the lean harness is no worse"
    )


def assess_cut(trial: Finding | None) -> Benefit:
    if trial in ("better", "cheaper", "no-worse"):
        return _sign(f"the lean harness is smaller, and a trial found it {PHRASES[trial]}")
    return _no_sign(str(against_cut(trial)))


def of_search(trial: Standing, aim: Requirement | None) -> Finding | None:
    """What a trial found of a search's candidate. A saving counts only where it was the trial's aim."""
    if trial.on_passes != "inconclusive":
        return trial.on_passes
    return "cheaper" if aim == "cheaper" and "cheaper" in trial.met else None


def against_search(trial: Finding | None) -> str | None:
    """Why a person must look at such a candidate."""
    if trial == "worse":
        return "a trial found it worse on held-out tasks"
    return None if trial in ("better", "cheaper") else "no trial has proved a gain on held-out tasks"


def assess_search(trial: Finding | None) -> Benefit:
    if found := gain(trial):
        return Benefit(shown=True, text=proof(found))
    return _no_sign(str(against_search(trial)))


def regression(results: Results, label: str) -> str | None:
    """Says so if only the references passed the verifier. No trial lifts a run's hold for that."""
    before = {each.status for each in results.of("probe", "reference").values() if isinstance(each, Probed)}
    own = results.of("probe").get(label)
    if before == {"passed"} and not (isinstance(own, Probed) and own.status == "passed"):
        return f"every reference probe passed the verifier, and {label} did not"
    return None


def _reference_labels(results: Results) -> set[str]:
    """An editor that changed nothing has had the present harness probed once more."""
    editors = results.of("propose") | results.of("compose")
    unchanged = {
        label for label, result in editors.items() if isinstance(result, Edited) and not result.differs
    }
    return {*results.of("probe", "reference"), *unchanged}


def _compare_effort(
    label: str, own: Probed, references: Sequence[Probed], others: Sequence[Probed]
) -> Benefit:
    """For probes that the verifier cannot tell apart. `others` are those of the other candidates."""
    tie = "the present harness passed the verifier too" if own.status == "passed" else "no verifier is set"
    if not own.tool_calls or (own.changed_files == 0 and all(probe.changed_files for probe in references)):
        return _no_sign(f"{tie}, and the agent did no work with {label}")

    drops = []
    for field, name in _COUNTS.items():
        after, before = getattr(own, field), [getattr(probe, field) for probe in references]
        if _clearly_above(after, max(before)):
            return _no_sign(f"{tie}, and {name} rose from {max(before)} to {after} with {label}")
        noise = _noise(before, after, [getattr(probe, field) for probe in others])
        if _clearly_above(min(before), after) and min(before) - after > noise:
            drops.append(f"{name} fell from {min(before)} to {after}")
    if drops:
        return _sign(f"{' and '.join(drops)} with {label}")
    return _no_sign(f"{tie}, and {label} did not clearly lower tool errors, rework or turns")


def _noise(before: Sequence[int], after: int, others: Sequence[int]) -> float:
    """The fall in a count that chance could explain, going by the run's other probes.

    Another candidate either has what helped or lacks it, so its count should be near one side's. What remains is noise.
    """
    distances = [min(abs(other - side) for side in (*before, after)) for other in others]
    return max(max(before) - min(before), 5 * fmean(distances or [0]))


def _clearly_above(high: int, low: int) -> bool:
    """Two Poisson counts with one mean differ with a variance of their sum. This asks for 1.7 standard deviations.

    Long runs vary more than that model says, so the lower count must also be a third below the higher.
    """
    gap = high - low
    return gap > 0 and gap**2 >= 3 * (high + low) and 3 * gap >= high


def _share(references: Sequence[Probed], passes: int) -> str:
    return f"{len(references) - passes} of {count(len(references), 'probe')}"


def _sign(reason: str) -> Benefit:
    return Benefit(shown=True, text=f"A sign that this helps: {reason}.")


def _no_sign(reason: str) -> Benefit:
    return Benefit(shown=False, text=f"No sign that this helps: {reason}.")
