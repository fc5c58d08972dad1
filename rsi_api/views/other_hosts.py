"""What the gate says of the hosts that a project names besides the run's own."""

from sqlalchemy.orm import Session

from rsi_api.ledger.adoption import cross_checks, proofs
from rsi_api.ledger.tables import Run
from rsi_core.harness.layout import HostName
from rsi_core.runs.steps import AdoptionStep, CrossChecked, Errored, Result
from rsi_core.text import count
from rsi_core.wire.views import MissedFile, OtherHost, Review


def added_to(review: Review, session: Session, run: Run, spec: AdoptionStep) -> Review:
    """A file that a host would miss is a warning. A check that was not made is named in the evidence."""
    checks = cross_checks.of_review(session, run, spec.label, review["surfaces"])
    results = {host: step.result for host, step in checks.items()}
    # A preview has no label and no steps.
    if not spec.label and proofs.needs_load_check(run, spec):
        results = dict.fromkeys(host for host in run.settings.hosts if host != run.host)
    if not results:
        return review

    evidence, warnings = list(review["evidence"]), list(review["warnings"])
    views = [_view(host, result) for host, result in results.items()]
    for view, result in zip(views, results.values(), strict=True):
        host = view["host"]
        if not isinstance(result, CrossChecked):
            evidence.append(f"not checked on {host}: {view['why_unchecked']}")
            continue
        warnings += [
            f"{host} would not see the change to {each.path}: {each.why}. {each.fix}"
            for each in result.missed
        ]
        if view["status"] == "loads":
            seen = (
                f", and sends {count(result.reached, 'new line')} of it to the model"
                if result.reached
                else ""
            )
            evidence.append(f"{host} starts on the resulting harness{seen}")
        if result.without_extensions:
            evidence.append(f"{host} ran without the project's extensions: {result.without_extensions}")
    blocked = cross_checks.loss(checks) or review["blocked"]
    return {**review, "evidence": evidence, "warnings": warnings, "blocked": blocked, "other_hosts": views}


def _view(host: HostName, result: Result | None) -> OtherHost:
    if not isinstance(result, CrossChecked):
        why = result.message if isinstance(result, Errored) else "A worker has yet to start it."
        return OtherHost(host=host, status="unchecked", missed=[], why_unchecked=why)
    missed = [
        MissedFile(path=each.path, why=each.why, fix=each.fix) for each in (*result.missed, *result.lost)
    ]
    return OtherHost(host=host, status="misses" if missed else "loads", missed=missed, why_unchecked=None)
