"""How adoptions and the library are shown."""

from collections import Counter, defaultdict
from typing import get_args

from sqlalchemy import select
from sqlalchemy.orm import Session

from rsi_api.ledger.adoption import adoptions, outcomes
from rsi_api.ledger.history import library
from rsi_api.ledger.runs import hosts
from rsi_api.ledger.tables import Adoption, Lesson
from rsi_core.harness.diffs import CHANGES, signs
from rsi_core.repositories.projects import pull_request_link
from rsi_core.wire.requests import Remote
from rsi_core.wire.views import AdoptionView, Effect, EntryView, LessonView, ProjectView, Watched


def adoption_view(adoption: Adoption) -> AdoptionView:
    run, undoing = adoption.run, adoption.reverted_by
    source, link = run.submission.source, None
    if isinstance(source, Remote) and adoption.target and adoption.branch:
        link = pull_request_link(source.url, adoption.target, adoption.branch)
    effects = Counter(outcome.effect for outcome in (adoption.outcomes if adoption.aim else []))
    exported = adoption.imported or {}
    return AdoptionView(
        adoption=str(adoption.number),
        run=str(run.number),
        label=adoption.label,
        entry=adoption.entry,
        project=run.project.key,
        subdir=source.subdir,
        user=exported.get("user", adoption.approval.user_name),
        fake=run.fake,
        created=adoption.created_at.isoformat(timespec="seconds"),
        state=adoption.state,
        files=[file["real"] for file in adoption.approval.files],
        reverts=str(adoption.reverts.number) if adoption.reverts else None,
        reverted_by=str(undoing.number) if undoing else None,
        checkout=adoption.checkout,
        branch=exported.get("branch", adoption.branch),
        pull_request=link,
        auto=exported.get("auto", adoption.approval.auto),
        aim=adoption.aim["title"] if adoption.aim else None,
        outcomes={effect: effects[effect] for effect in get_args(Effect)},
        regressed=adoption.regressed,
        imported_by=adoption.approval.user_name if exported else None,
    )


def project_view(session: Session, team_id: int, key: str) -> ProjectView:
    project = outcomes.project(session, team_id, key)
    watched = [
        Watched(
            adoption=adoption_view(adoption),
            aim=adoption.aim or {},
            signs=signs(CHANGES.validate_json(adoption.changes)),
            judged={outcome.session: outcome.effect for outcome in adoption.outcomes},
        )
        for adoption in (outcomes.aimed(session, project.id) if project else [])
        if adoption.in_effect
    ]
    return ProjectView(
        project=key,
        mode=project.mode if project else "review",
        watched=watched,
        first_host=hosts.of_first_run(session, project.id) if project else None,
        hosts=hosts.served(session),
    )


def unadopted_lessons(session: Session, team_id: int, domain: str | None) -> list[LessonView]:
    """What diagnoses have written, and no adoption has taken up."""
    query = select(Lesson).filter_by(team_id=team_id, adoption_id=None, standing="candidate")
    query = query.filter_by(domain=domain) if domain else query
    return [
        library.view(lesson) for lesson in session.scalars(query.order_by(Lesson.domain, Lesson.id.desc()))
    ]


def entries(session: Session, team_id: int, domain: str | None) -> list[EntryView]:
    query = select(Adoption, Lesson).outerjoin(Lesson, Lesson.adoption_id == Adoption.id)
    query = query.where(Adoption.team_id == team_id).order_by(
        Adoption.domain, *adoptions.NEWEST_FIRST, Lesson.id
    )
    histories: dict[tuple[str, int, bool], list[Adoption]] = defaultdict(list)
    lessons: dict[int, list[Lesson]] = {}
    for adoption, lesson in session.execute(query.where(Adoption.domain == domain) if domain else query):
        if adoption.delivered and adoption.id not in lessons:
            histories[adoption.entry, adoption.project_id, adoption.run.fake].append(adoption)
        lessons.setdefault(adoption.id, []).extend(filter(None, [lesson]))

    views = []
    for (entry, _, fake), history in histories.items():
        learned = [library.view(lesson) for adoption in history for lesson in lessons[adoption.id]]
        views.append(
            EntryView(
                entry=entry,
                project=history[0].run.project.key,
                fake=fake,
                reverted=not any(adoption.in_effect for adoption in history),
                lesson=learned[0] if learned else None,
                lessons=learned,
                history=[adoption_view(adoption) for adoption in history],
            )
        )
    return views
