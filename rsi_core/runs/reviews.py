"""What the gate shows of a change."""

from collections.abc import Sequence

from rsi_core.harness import diffs, skills
from rsi_core.harness.layout import CODE
from rsi_core.harness.surface import Change, Surface
from rsi_core.runs.results import Results
from rsi_core.runs.steps import Probed, Result
from rsi_core.wire.views import ProbeStatus, Review


def of(label: str, notes: str, current: Surface, changes: Sequence[Change], results: Results) -> Review:
    """All that follows from the files and the run's results."""
    references = results.of("probe", "reference").values()
    after, files = current.apply(changes), diffs.hashes(changes)
    return Review(
        label=label,
        branch=None,
        files=files,
        scripts=[change.path for change in changes if change.after and after.component(change.path) in CODE],
        diff=diffs.unified(changes),
        always_on=(skills.always_on_size(current), skills.always_on_size(after)),
        total=(current.size, after.size),
        verifier_before=[_status(probe) for probe in references],
        verifier_after=_status(results.of("probe").get(label)) if references else "unverified",
        notes=notes,
        warnings=[],
        digest=diffs.digest(files),
        surfaces=(current.sha, after.sha),
        evidence=[],
        trial=None,
        blocked=None,
    )


def _status(probe: Result | None) -> ProbeStatus:
    return probe.status if isinstance(probe, Probed) else "errored"
