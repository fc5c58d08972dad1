"""What a change must have shown before the adoption task takes it. A revert needs no proof."""

import shlex
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy.orm import Session

from rsi_api.ledger import blobs
from rsi_api.ledger.adoption import cross_checks
from rsi_api.ledger.runs import continuation, locks, steps, trials
from rsi_api.ledger.tables import Run, Team, Trial
from rsi_core.errors import Refused
from rsi_core.harness.loading import host_files
from rsi_core.limits import DEFAULT_ROLLOUTS
from rsi_core.runs.steps import AdoptionStep, Loaded, Pinned, Step
from rsi_core.settings.requirement import AIMS, Requirement, Rules, required_by
from rsi_core.settings.schema import resolve
from rsi_core.text import advice
from rsi_core.trials import wording
from rsi_core.trials.requirements import MARGIN, PHRASES
from rsi_core.trials.views import TrialSummary
from rsi_core.wire.batches import NeededTrial
from rsi_core.wire.requests import Remote
from rsi_core.wire.views import Review

# A load check waits behind agents. It may also wait for ever, so it keeps a project's lock only so long.
KEPT_FOR_LOAD_CHECK = timedelta(minutes=5)


def needs_load_check(run: Run, spec: AdoptionStep) -> bool:
    """The fake loop's fixed text is not checked, so that a fake run needs no host."""
    return not (spec.adoption or run.fake_candidates)


def load_check(session: Session, run: Run, spec: AdoptionStep, surface: str) -> Loaded | None:
    """The check that has passed for this surface, with the host files of the review that `spec` belongs to."""
    wanted = surface, blobs.find(session, run, host_files.of_review(spec.label))
    found = (step.result for step in steps.of(session, run) if step.kind == "load")
    passed = (each for each in found if isinstance(each, Loaded))
    return next((each for each in passed if (each.surface, each.host_files) == wanted), None)


def ask_for_load_check(session: Session, run: Run, spec: AdoptionStep, review: Review) -> None:
    if not needs_load_check(run, spec):
        return
    if not load_check(session, run, spec, review["surfaces"][1]):
        steps.add(session, run, Step(kind="load", label=spec.label))
    cross_checks.ask(session, run, spec.label, review["surfaces"])
    if is_checking(session, run):
        locks.keep(session, run, KEPT_FOR_LOAD_CHECK)


def is_checking(session: Session, run: Run) -> bool:
    return any(steps.active(session, run, kind) for kind in ("load", cross_checks.KIND))


class Lack(NamedTuple):
    why: str
    # None unless the remedy is a new trial.
    trial: NeededTrial | None = None


def lacking_trial(session: Session, run: Run, spec: AdoptionStep, surfaces: tuple[str, str]) -> str | None:
    return found.why if (found := lack(session, run, spec, surfaces)) else None


def lack(session: Session, run: Run, spec: AdoptionStep, surfaces: tuple[str, str]) -> Lack | None:
    """Why the change may not be adopted, where a trial must have shown something. Its newest trial decides."""
    rules: list[tuple[str, Rules]] = [
        ("This project", run.settings),
        ("This project", spec),
        ("Your team", session.get_one(Team, run.team_id)),
    ]
    required = {each: who for who, rule in rules for each in required_by(rule)}
    if spec.adoption or not required:
        return None
    tried = trials.of_change(session, run, surfaces)
    newest = trials.summary(session, tried[0]) if tried else None
    # One trial must show them all, and only one that requires `cheaper` goes on after `better`.
    wanted = [each for each in AIMS if each in required]
    source, is_plain = run.submission.source, wanted == ["better"]
    new = NeededTrial(
        surfaces=surfaces,
        require=wanted[0],
        max_rollouts=DEFAULT_ROLLOUTS if is_plain else 300,
        trust=isinstance(source, Remote) and source.trusted,
        setup=resolve(run.submission.overrides).settings.setup,
    )
    flag = "" if is_plain else f" --require {new['require']} --max-rollouts {new['max_rollouts']}"
    # To put a part back can undo a saving or a gain, so the trial of the leaner harness does not count.
    flag += "".join(f" --keep {shlex.quote(str(place))}" for place in spec.keep)
    flag += " --trust" if new["trust"] else ""
    demand = {
        each: f"{required[each]} requires that a trial finds a change {PHRASES[each]}" for each in wanted
    }
    if found := _refutation(session, tried, wanted[0]):
        return Lack(
            f"{demand[wanted[0]]}, and {found}. Another trial on that suite and model cannot undo this."
        )
    for requirement in wanted:
        if found := _shortfall(newest, requirement):
            remedy = f"rsi trial {spec.surface} --run {run.number}{flag}"
            # A new trial would be a second chance of a false verdict.
            fits = newest and (requirement == "better" or newest["margin"] <= MARGIN)
            if goes_on := fits and continuation.is_possible(session, tried[0]):
                remedy = continuation.command(tried[0].run, requirement)
            why = f"{demand[requirement]}, and {found}. {advice.NEEDS_TRIAL.format(trial=remedy)}"
            return Lack(why, None if goes_on else new)
    return None


def _shortfall(trial: TrialSummary | None, requirement: Requirement) -> str | None:
    if not trial:
        return "none has tried exactly these files"
    its, met = f"its trial in run {trial['run']}", wording.met(trial)
    if requirement not in met:
        return f"{its} was {trial['verdict']}" if requirement == "better" else f"{its} did not show that"
    if not wording.proved(trial):
        return f"{its} had a margin of more than {100 * MARGIN:g} points"
    return None


def _refutation(session: Session, tried: Sequence[Trial], requirement: Requirement) -> str | None:
    """What a trial found against the change, on the suite and the model of the newest. `tried` has that first."""

    def conditions(trial: Trial) -> tuple[str, str | None]:
        pinned = steps.named(session, trial.run, "snapshot").result
        return trial.suite, pinned.solver if isinstance(pinned, Pinned) else None

    for trial in tried:
        dearer = requirement == "cheaper" and trials.on_cost(trial) == "dearer"
        if (trial.verdict == "worse" or dearer) and conditions(trial) == conditions(tried[0]):
            return f"its trial in run {trial.run.number} was {'dearer' if dearer else 'worse'}"
    return None


def require(session: Session, run: Run, spec: AdoptionStep, surfaces: tuple[str, str]) -> None:
    if lacking := lacking_trial(session, run, spec, surfaces):
        raise Refused(lacking)
    if needs_load_check(run, spec) and not load_check(session, run, spec, surfaces[1]):
        raise Refused("No load check has passed for the harness that this would make. Run the command again.")
    checks = cross_checks.of_review(session, run, spec.label, surfaces)
    if waiting := [host for host, step in checks.items() if step.result is None]:
        raise Refused(f"The load check on {' and '.join(waiting)} has not ended. Run the command again.")
    if loss := cross_checks.loss(checks):
        raise Refused(loss)
