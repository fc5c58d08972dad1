"""What follows an adoption's delivery: its lessons, and their standing."""

from sqlalchemy.orm import Session

from rsi_api.ledger.adoption import candidates
from rsi_api.ledger.history import library
from rsi_api.ledger.runs import steps, trials
from rsi_api.ledger.tables import Adoption, Run
from rsi_core.missions.lesson import Lesson
from rsi_core.runs.steps import LessonStep, Probed


def begin(session: Session, run: Run, adoption: Adoption) -> None:
    """The reflector writes the lesson of a probe's or a search's candidate. Any other brings its own, or has none."""
    candidate = candidates.get(session, run, adoption.label)
    if candidate.carries_lessons:
        library.tie_to(session, adoption)
    if candidate.lesson or not (candidate.probed or run.traits.trains):
        learn(session, run, adoption, Lesson(**candidate.lesson) if candidate.lesson else None)
    elif run.pruned:
        steps.note(session, run, "no lesson was written, because the run's evidence was pruned")
    elif run.capped_usd < run.settings.max_usd:
        label = steps.next_label(session, run, "reflect")
        spec = LessonStep(kind="reflect", label=label, surface=adoption.label, adoption=adoption.number)
        steps.add(session, run, spec)
    else:
        steps.note(session, run, "no lesson was written, because the run has reached its dollar cap")


def learn(session: Session, run: Run, adoption: Adoption, lesson: Lesson | None) -> None:
    library.write(session, run, [lesson] if lesson else [], adoption)
    _judge(session, run, adoption)


def reconsider(session: Session, run: Run, adoption: Adoption) -> None:
    """Lessons retire while their pull request is closed. They come back if the change does."""
    if adoption.rejected:
        library.retire_closed(session, adoption)
    elif adoption.in_effect and library.revive(session, run, adoption):
        _judge(session, run, adoption)


def _judge(session: Session, run: Run, adoption: Adoption) -> None:
    probe = steps.results(steps.of(session, run)).of("probe").get(adoption.label)
    tried = trials.of_change(session, run, (adoption.surface_before, adoption.surface_after))
    verdict = tried[0].verdict if tried else None
    if verdict == "better":
        library.earn(session, adoption, library.WON_A_TRIAL)
    elif verdict == "worse":
        return
    elif isinstance(probe, Probed) and probe.status == "passed":
        library.earn(session, adoption, "its adoption passed the verifier")
    elif not (run.settings.verifier or adoption.approval.auto):
        library.earn(session, adoption, "a person adopted it, and the project has no verifier", "unverified")
