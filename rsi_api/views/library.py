"""How adoptions and the library are shown."""

from collections import Counter, defaultdict
from datetime import UTC
from typing import get_args

from sqlalchemy import select
from sqlalchemy.orm import Session

from rsi_api.ledger.adoption import adoptions, outcomes
from rsi_api.ledger.history import library
from rsi_api.ledger.runs import hosts
from rsi_api.ledger.tables import Adoption, Lesson, PushedBranch
from rsi_core.harness.diffs import CHANGES, signs
from rsi_core.repositories import links
from rsi_core.wire.requests import Remote
from rsi_core.wire.views import (
    AdoptionView,
    Effect,
    EntryView,
    LessonView,
    ProjectView,
    PullRequestState,
    PullRequestView,
    Watched,
)


def _pull_request(pushed: PushedBranch | None) -> PullRequestView | None:
    if pushed is None or pushed.pr_state is None:
        return None
    until = pushed.resting_until
    unopened: PullRequestState = "delayed" if until else "failed" if pushed.problem else "opening"
    return PullRequestView(
        state=unopened if pushed.pr_state == "opening" else pushed.pr_state,
        number=pushed.pr_number,
        url=pushed.pr_url,
        problem=pushed.problem,
        waits_until=until.astimezone(UTC).isoformat(timespec="seconds") if until else None,
    )


def adoption_view(adoption: Adoption) -> AdoptionView:
    run, undoing = adoption.run, adoption.reverted_by
    source, link = run.submission.source, None
    if isinstance(source, Remote) and adoption.target and adoption.branch:
        # A remote's own link aims at its default branch, which need not be the target.
        printed = next((event.link for event in adoption.events if event.link), None)
        link = links.known(source.url, adoption.target, adoption.branch) or printed
    effects = Counter(outcome.effect for outcome in (adoption.outcomes if adoption.aim else []))
    exported = adoption.imported or {}
    pr = None if adoption.given_up else _pull_request(adoption.pushed)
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
        reverting=str(waiting.number) if (waiting := adoption.reverting) else None,
        checkout=adoption.checkout,
        branch=exported.get("branch", adoption.branch),
        target=adoption.target,
        awaits_merge=bool(adoption.branch and adoption.state == "delivered" and adoption.has_a_target)
        and not (adoption.dropped or adoption.superseded or adoption.imported),
        dropped=adoption.dropped,
        pull_request=(pr and pr["url"]) or link,
        pr=pr,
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
        if adoption.finished and adoption.id not in lessons:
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
