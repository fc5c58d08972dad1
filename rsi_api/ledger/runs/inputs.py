"""What a submission has uploaded: checked, and named as the run's own."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import select
from sqlalchemy.orm import Session

from rsi_api.ledger import blobs
from rsi_api.ledger.adoption import candidates, cross_checks
from rsi_api.ledger.runs import splits, steps, surfaces
from rsi_api.ledger.tables import Adoption, Run
from rsi_core.errors import NotFound, UsageError
from rsi_core.harness.diffs import CHANGES, signs
from rsi_core.harness.loading import host_files
from rsi_core.repositories import projects
from rsi_core.runs.kinds.suite import WithSuite
from rsi_core.runs.kinds.trial import WithTrial
from rsi_core.runs.registry import kinds_where
from rsi_core.trials import suite
from rsi_core.trials.suite import Packed
from rsi_core.wire.requests import Checkout, HiddenChecks, Remote, Trial

T = TypeVar("T")
# The `check_files` of a run's suite. The record outlasts the pruning of the run's evidence.
_CHECKS = "checks"
_PATTERNS = TypeAdapter(list[tuple[str, ...]])


def attach(session: Session, run: Run) -> None:
    submission = run.submission
    if isinstance(submission.source, Checkout):
        _attach_checkout(session, run, submission.source)
    for name, upload in submission.uploads.items():
        _attach_parsed(session, run, name, upload.sha, upload.parse)
    if isinstance(submission, WithTrial) and submission.trial:
        _attach_rival(session, run, submission.trial)
    if isinstance(submission, WithSuite) and submission.suite:
        tasks = _attach_parsed(session, run, "suite", submission.suite, suite.PACKED.validate_json)
        for sha in {sha for task in tasks for sha in task.blobs}:
            blobs.attach(session, run, f"suite-{sha}", sha)
        take_suite(session, run, tasks)
        if isinstance(submission, WithTrial) and submission.trial:
            trained = trained_on(session, run, submission.trial)
            suite.held_out(tasks, origin_task(session, run, submission.trial), trained=trained)


def take_suite(session: Session, run: Run, tasks: Sequence[Packed]) -> None:
    """Give the run its sides, and raise if the tasks do not fit it. The caller has locked the project."""
    origins = [task for task, _ in adopted_tasks(session, run)] if run.traits.trains else []
    splits.fix(session, run, tasks, origins)
    if lists := sorted({tuple(each.task.check_files) for each in tasks} - {()}):
        record = blobs.put_bytes(session, run.team_id, _PATTERNS.dump_json(lists))
        blobs.attach(session, run, _CHECKS, record, keep=True)
    if isinstance(submission := run.submission, WithSuite):
        submission.check_suite(tasks)


def _attach_checkout(session: Session, run: Run, source: Checkout) -> None:
    if source.snapshot:
        blobs.attach(session, run, "snapshot", source.snapshot)
    blobs.attach(session, run, "surface", source.surface)
    if source.host_files:
        blobs.attach(session, run, host_files.ARTIFACT, source.host_files)
    cross_checks.attach(session, run, host_files.ARTIFACT, source.other_hosts)
    for warning in source.warnings:
        steps.note(session, run, warning)


def _attach_parsed(session: Session, run: Run, name: str, sha: str, parse: Callable[[bytes], T]) -> T:
    blobs.attach(session, run, name, sha)
    try:
        return parse(blobs.read(session, run, name))
    except ValidationError as error:
        raise UsageError(f"The uploaded {name} cannot be read: {error.errors()[0]['msg']}") from None


def _attach_rival(session: Session, run: Run, trial: Trial) -> None:
    if trial.keep and (trial.surface or not trial.run):
        raise UsageError("`keep` is for a trial of a run's candidate. Leave it out, or name the run.")
    if trial.surface:
        blobs.attach(session, run, "rival", trial.surface)
    elif trial.ref:
        projects.check_address(run.submission.source.expect(Remote).url, trial.ref)
    elif trial.run:
        source = _source(session, run, trial.run)
        offered = candidates.offered(session, source)
        if (label := trial.label or source.selected) not in offered:
            choice = f"Name one of these: {', '.join(offered)}." if offered else "It has none."
            raise UsageError(f"Which candidate of run {source.number} is to be tried? {choice}")
        changes = CHANGES.dump_json(surfaces.kept(session, source, str(label), trial.keep).changes)
        blobs.attach(session, run, "rival", blobs.put_bytes(session, run.team_id, changes))


def _source(session: Session, run: Run, number: int) -> Run:
    found = session.scalar(select(Run).filter_by(project_id=run.project_id, number=number))
    if found is None:
        raise NotFound(f"This project has no run {number}. Go into a checkout of the run's project.")
    return found


def origin_task(session: Session, run: Run, trial: Trial) -> str:
    """The task that a trial's candidate was made from, if it was made from one."""
    source = _source(session, run, trial.run) if trial.run else run
    return source.submission.task if source.traits.edits else ""


def trained_on(session: Session, run: Run, trial: Trial) -> list[int]:
    """The positions that a trial leaves out because a search has trained on them.

    A change may come from a search on another cluster, so every trial leaves them out, except those that claim
    nothing about unseen tasks: of two models, and of a pruning's cut.
    """
    source = _source(session, run, trial.run) if trial.run else run
    sides = splits.of(run)
    return sides.training if sides and not (run.submission.baseline_model or source.traits.cuts) else []


def adopted_tasks(session: Session, run: Run) -> list[tuple[str, dict[str, str]]]:
    """The task that each of the project's adoptions from the loop was made from, and the signs of its change."""
    query = select(Run.submitted["task"].astext, Adoption.changes).join(Adoption.run)
    edited = Run.kind.in_(kinds_where(lambda traits: traits.edits))
    query = query.where(Adoption.project_id == run.project_id, Adoption.reverts_id.is_(None), edited)
    return [(task, signs(CHANGES.validate_json(changes))) for task, changes in session.execute(query)]


def hidden_checks(session: Session, run: Run) -> list[HiddenChecks]:
    """The checks of every suite that the project's runs have used, wherever its file is kept."""
    records = blobs.of_project(session, run, _CHECKS)
    lists = {patterns for record in records for patterns in _PATTERNS.validate_json(record)}
    folder = run.submission.source.subdir
    return [HiddenChecks(folder=folder, patterns=list(patterns)) for patterns in sorted(lists)]
