"""How adoptions and the library are shown."""

from collections import defaultdict

from sqlalchemy import select
from sqlalchemy.orm import Session

from rsi_api.ledger import library
from rsi_api.ledger.tables import Adoption, Lesson
from rsi_core.projects import pull_request_link
from rsi_core.requests import Remote
from rsi_core.views import AdoptionView, EntryView


def adoption_view(adoption: Adoption) -> AdoptionView:
    run, undoing = adoption.run, adoption.reverted_by
    source, link = run.submission.source, None
    if isinstance(source, Remote) and adoption.target and adoption.branch:
        link = pull_request_link(source.url, adoption.target, adoption.branch)
    return AdoptionView(
        adoption=str(adoption.number),
        run=str(run.number),
        label=adoption.label,
        entry=adoption.entry,
        project=run.project.key,
        subdir=source.subdir,
        user=adoption.approval.user_name,
        fake=run.fake,
        created=adoption.created_at.isoformat(timespec="seconds"),
        state=adoption.state,
        files=[file["real"] for file in adoption.approval.files],
        reverts=str(adoption.reverts.number) if adoption.reverts else None,
        reverted_by=str(undoing.number) if undoing else None,
        checkout=adoption.checkout,
        branch=adoption.branch,
        pull_request=link,
    )


def entries(session: Session, team_id: int, domain: str | None) -> list[EntryView]:
    query = select(Adoption, Lesson).outerjoin(Lesson, Lesson.adoption_id == Adoption.id)
    query = query.where(Adoption.team_id == team_id).order_by(Adoption.domain, Adoption.id.desc())
    histories: dict[tuple[str, int, bool], list[Adoption]] = defaultdict(list)
    lessons: dict[int, Lesson] = {}
    for adoption, lesson in session.execute(query.where(Adoption.domain == domain) if domain else query):
        if adoption.delivered:
            histories[adoption.entry, adoption.project_id, adoption.run.fake].append(adoption)
        if lesson is not None:
            lessons[adoption.id] = lesson

    views = []
    for (entry, _, fake), history in histories.items():
        learned = [library.view(lessons[adoption.id]) for adoption in history if adoption.id in lessons]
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
