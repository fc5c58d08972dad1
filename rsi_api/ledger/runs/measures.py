"""What a batch's run has measured, kept on the run's row so that a query can count, sort and filter by it."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from sqlalchemy.orm import Session

from rsi_api.ledger.runs import steps
from rsi_api.ledger.tables import Run, Step
from rsi_core.evidence.friction import normalise
from rsi_core.harness.finding import FindingView
from rsi_core.runs.kinds.lint import Linted
from rsi_core.runs.steps import Pinned, Probed, Result


def gist(finding: FindingView) -> str:
    """A missing name makes a group of its own. Other findings are alike if they differ only in paths and numbers."""
    message = finding["message"]
    return message if finding["kind"].startswith("missing") else normalise(message)


def group_of(finding: FindingView) -> str:
    return f"{finding['kind']}: {gist(finding)}"


def update(session: Session, run: Run, done: Step) -> None:
    """A step that is done stays so, and so nothing but another such step changes these columns."""
    if run.batch is None or not (done.kind in steps.MEASURING or done.given.get("role") == "reference"):
        return
    results = steps.measurements(session, Run.id == run.id)[run.id]
    for result in results:
        if isinstance(result, Pinned):
            run.always_on = result.always_on
        elif isinstance(result, Linted):
            run.verdict = run.result = "flagged" if result.findings else "clean"
            run.troubles = dict(Counter(map(group_of, result.findings)))
    if probes := probes_among(results):
        _of_probes(run, probes)


def probes_among(results: Sequence[Result]) -> list[Probed]:
    return [result for result in results if isinstance(result, Probed)]


def _of_probes(run: Run, probes: Sequence[Probed]) -> None:
    statuses = Counter(probe.status for probe in probes)
    # One failed probe outweighs the others, and so does `unverified`, which sorts after `passed`.
    run.verdict = "failed" if statuses["failed"] else max(statuses)
    run.result = f"{statuses['passed']} of {len(probes)} passed" if len(statuses) > 1 else run.verdict
    run.pass_rate = statuses["passed"] / len(probes) if statuses["passed"] or statuses["failed"] else None
    run.turns = round(fmean(probe.turns for probe in probes), 1)
    run.tool_errors = round(fmean(probe.tool_errors for probe in probes), 1)
    met = Counter[str]()
    for probe in probes:
        for each in probe.friction:
            met[each.error] += each.times
    run.troubles = dict(met)
