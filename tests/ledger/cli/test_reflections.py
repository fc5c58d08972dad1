"""Adopting a reflection's candidates, and what later sessions say about them."""

import time

import pytest

from tests.ledger.seeding import LOAD_CHECKS
from tests.reflection.scenes import RULE, corrected, failing, news, offers, session, standings
from tests.sessions.claude_files import ClaudeSession
from tests.support import recording


@pytest.fixture(autouse=True)
def seeded(worker):
    worker.given = LOAD_CHECKS


def outcomes(user):
    return [(each["outcomes"], each["regressed"]) for each in user.json("report")["adoptions"]]


def test_later_sessions_count_once_earn_a_lesson_and_two_regressions_are_announced_once(user, tmp_path):
    last = recording.write_trouble(user)[-1]
    (mention,) = news(user, "--session", last)
    assert ("2 times in 2 sessions" in mention, news(user, "--session", last)) == (True, [])
    user.json("reflect", "--no-model", "--domain", tmp_path.name)
    adopted = user.json("adopt", "--yes")
    assert standings(user, tmp_path.name) == ["candidate"]

    recording.write_trouble(user, failures=0, successes=3)
    # More errors than before, at the same rate; and a session that never used the tool.
    recording.write_trouble(user, sessions=1, failures=4, successes=4)
    session(user).user("Read it.").call("read", {"path": "a"}, "text").save()
    # Claude Code does not load pi's skill, so its session says nothing about it.
    ClaudeSession(user.home, user.cwd).user("Go.").bash("ls").bash("ls").save()
    assert outcomes(user) == outcomes(user) == [({"improved": 2, "neutral": 1, "regressed": 0}, False)]
    assert standings(user, tmp_path.name) == ["earned"]

    failing(user)
    assert news(user) == []
    ended = failing(user)
    assert user.json("reflect", "--ended", ended)["run"] is None
    (announced,) = news(user)
    assert (f"rsi revert {adopted['adoption']}" in announced, news(user)) == (True, [])
    assert outcomes(user) == [({"improved": 2, "neutral": 1, "regressed": 2}, True)]

    user.json("revert", adopted["adoption"])
    assert standings(user, tmp_path.name) == ["retired"]


def test_a_teammates_sessions_count_only_from_when_the_change_reached_their_checkout(user):
    user.git("remote", "add", "origin", f"https://example.invalid/{user.folder.name}.git")
    recording.write_trouble(user)
    user.json("reflect", "--no-model")
    user.json("adopt", "--yes")
    user.git("clone", user.project, theirs := user.folder / "theirs")
    user.commit()
    user.cwd = theirs
    user.git("remote", "set-url", "origin", f"https://example.invalid/{user.folder.name}.git")

    recording.write_trouble(user, failures=3, successes=0)
    time.sleep(0.1)
    user.git("pull", user.project)
    recording.write_trouble(user, sessions=1, failures=0, successes=3)
    assert outcomes(user) == [({"improved": 1, "neutral": 0, "regressed": 0}, False)]


def test_adopt_all_gives_the_reason_for_each_that_it_rejects_and_a_revert_takes_out_only_its_lines(user):
    user.write(".pi/skills/release/SKILL.md", "# Release\n\nTag it: then push.\n")
    recording.write_trouble(user)
    corrected(user)
    run = user.json("reflect", "--no-model")
    assert list(offers(run)) == ["skill0", "rule0", "fix0"]
    assert f"+- {RULE}" in user.show(run, "rule0")
    assert "skill0, rule0, fix0" in user.error("adopt", "--yes", code=3)
    user.write(f".pi/skills/{run['candidates'][0]['title']}/SKILL.md", "mine\n")

    done = user.json("adopt", "all", "--yes")
    assert [each["label"] for each in done["adoptions"]] == ["rule0", "fix0"]
    ((label, reason),) = (each.values() for each in done["rejected"])
    assert (label, "no longer applies" in reason) == ("skill0", True)
    assert 'description: "Tag it: then push."' in (user.cwd / ".pi/skills/release/SKILL.md").read_text()

    rules = user.cwd / "AGENTS.md"
    with_rule = rules.read_text().replace("<!-- rsi:end -->", "- My own line.\n<!-- rsi:end -->")
    rules.write_text(with_rule)
    user.json("revert", done["adoptions"][0]["adoption"])
    assert rules.read_text() == with_rule.replace(f"- {RULE}\n", "") != with_rule
    assert user.json("decline")["outcome"] == "adopted"
