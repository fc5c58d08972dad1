"""What a team and its roles decide about auto mode, trials and lessons."""

import pytest

from rsi_api.ledger.history import library
from rsi_api.ledger.tables import Lesson, Run, Team
from rsi_core.errors import Forbidden, Refused
from rsi_core.missions.lesson import Lesson as Written
from tests.ledger.seeding import LOOPS
from tests.support.teams import audited


def test_only_a_maintainer_turns_auto_mode_on_and_any_member_turns_it_off(ledger, team):
    def change(role, mode):
        return team.client(role).post("/project/mode", {"project": "shop", "mode": mode})["mode"]

    with pytest.raises(Forbidden, match="maintainer"):
        change("member", "auto")
    assert (change("maintainer", "auto"), change("member", "review")) == ("auto", "review")
    assert [entry["action"] for entry in audited(ledger)[:2]] == ["mode", "mode"]
    team.set(second_person=True)
    with pytest.raises(Refused, match="second person"):
        change("maintainer", "auto")


def test_a_team_can_require_a_trial_and_auto_mode_takes_nothing_from_the_loop(team, worker):
    worker.given = LOOPS
    team.client().post("/project/mode", {"project": "shop", "mode": "auto"})
    run = team.ended(team.submit("loop", project="shop"))
    review = team.review(run)
    approval = {"review": review["name"], "files": review["review"]["files"]}
    with pytest.raises(Forbidden, match="your own reflections"):
        team.client().post(f"/runs/{run['run']}/auto-approvals", approval)
    team.set(require_better=True)
    with pytest.raises(Refused, match="Your team requires that a trial"):
        team.approve(run, review)


def test_a_domain_keeps_100_lessons_and_only_earned_ones_enter_a_mission(ledger, team):
    team.submit()
    with ledger.database.transaction() as session:
        run = session.query(Run).join(Team).filter(Team.name == team.name).one()
        confidences = [0.5, 0.2, *[0.5] * 100]
        lessons = [
            Written(cue=f"tidy {n}", text="t", evidence="e", confidence=c) for n, c in enumerate(confidences)
        ]
        library.write(session, run, lessons)
        retired = session.query(Lesson.cue).filter_by(run_id=run.id, standing="retired")
        assert sorted(cue for (cue,) in retired) == ["tidy 0", "tidy 1"]
        assert library.for_mission(session, run) == []
        assert {lesson["standing"] for lesson in library.for_diagnosis(session, run, "tidy")} == {"candidate"}
