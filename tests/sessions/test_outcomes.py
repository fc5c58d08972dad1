import pytest

from rsi_core.evidence.sessions.outcomes import effect


def working(laptop, failures, results):
    session = laptop.session()
    for _ in range(failures):
        session.fails("jq .", "bash: jq: command not found").user("Go on.")
    for _ in range(results - failures):
        session.bash("ls")
    return session


def aim_of(laptop, session, kind="error"):
    return next(one.aim for one in laptop.findings(session).troubles if one.aim.kind == kind)


def judged(laptop, aim, session):
    return effect(aim, *laptop.read(files=[session.save()]))


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ((2, 10), (0, 10), "improved"),
        ((2, 10), (4, 60), "improved"),
        ((2, 10), (6, 30), "neutral"),
        ((4, 20), (2, 4), "regressed"),
        ((3, 4), (5, 5), "regressed"),
        ((2, 2), (4, 4), "neutral"),
        # Too short to tell.
        ((2, 10), (0, 1), "neutral"),
        ((2, 10), (1, 1), "neutral"),
    ],
)
def test_a_session_is_judged_by_its_rate_and_not_by_its_count(laptop, before, after, expected):
    assert judged(laptop, aim_of(laptop, working(laptop, *before)), working(laptop, *after)) == expected


def test_a_source_session_and_one_that_never_used_the_tool_are_not_judged(laptop):
    aim = aim_of(laptop, source := working(laptop, 2, 4))
    assert judged(laptop, aim, source) is None
    assert judged(laptop, aim, laptop.session().call("read", {"path": "a"})) is None


def test_other_errors_of_the_tool_are_not_held_against_an_adoption(laptop):
    later = laptop.session().fails("yq .", "bash: yq: command not found").fails("grep a b")
    assert judged(laptop, aim_of(laptop, working(laptop, 2, 4)), later) == "improved"


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("I told you, never use pip, always uv!", "regressed"),
        ("Never commit the lock file.", "improved"),
        ("Thanks.", "improved"),
    ],
)
def test_a_user_who_has_to_repeat_a_rule_is_a_regression(laptop, said, expected):
    aim = aim_of(
        laptop, laptop.session().bash("pip install a").user("No, don't use pip. Use uv."), "correction"
    )
    assert judged(laptop, aim, laptop.session().bash("./setup").user(said)) == expected


def test_overlong_turns_are_judged_for_each_turn(laptop):
    def overlong(session):
        for number in range(12):
            session.call("edit", {"path": f"{number}.py"}, "Found 2 occurrences", error=number < 2)
        return session.user("Next.")

    aim = aim_of(laptop, overlong(laptop.session()).bash("ls"), "overlong")
    assert aim.rate == 0.5
    assert judged(laptop, aim, overlong(overlong(laptop.session()))) == "regressed"
    assert judged(laptop, aim, laptop.session().bash("ls")) == "improved"
