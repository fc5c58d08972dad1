"""Exporting over an earlier export, which may know what this cluster has pruned or was never told."""

from rsi_core.history.records import PROGRESS, History, PastAdoption, PastLesson, PastRun


def unknown(new: History, old: History) -> list[PastAdoption]:
    known = {adoption.id for adoption in new.adoptions}
    return [adoption for adoption in old.adoptions if adoption.id not in known]


def merged(new: History, old: History) -> History:
    """`new`, with the runs, evidence, lessons and outcomes that only `old` has. No standing moves back."""
    own, earlier = {lesson.id for lesson in new.lessons}, {lesson.id: lesson for lesson in old.lessons}

    def lessons(now: list[PastLesson], before: list[PastLesson]) -> list[PastLesson]:
        kept = [
            max(each, earlier.get(each.id, each), key=lambda one: PROGRESS.index(one.standing))
            for each in now
        ]
        return kept + [lesson for lesson in before if lesson.id not in own]

    def run(now: PastRun, before: PastRun) -> PastRun:
        parts = {"evidence": before.evidence | now.evidence, "lessons": lessons(now.lessons, before.lessons)}
        return now.model_copy(update=parts)

    def adoption(now: PastAdoption, before: PastAdoption) -> PastAdoption:
        judged = {outcome.session: outcome for outcome in (*before.outcomes, *now.outcomes)}
        parts = {
            "live": now.live or before.live,
            "pr": before.pr if now.pr is None or (before.pr and before.pr.state == "merged") else now.pr,
            "outcomes": sorted(judged.values(), key=lambda outcome: (outcome.started, outcome.session)),
            "lessons": lessons(now.lessons, before.lessons),
        }
        return now.model_copy(update=parts)

    old_runs, old_adoptions = {each.id: each for each in old.runs}, {each.id: each for each in old.adoptions}
    # A run that only `old` has starts without lessons, since an adoption of `new` may have taken them up.
    runs = {each.id: each.model_copy(update={"lessons": []}) for each in old.runs}
    runs |= {each.id: each for each in new.runs}
    return History(
        runs=[run(each, old_runs.get(each.id, each)) for each in runs.values()],
        adoptions=[adoption(each, old_adoptions.get(each.id, each)) for each in new.adoptions],
    )
