"""Auto mode, and what the user is told of their sessions."""

import pytest

from rsi_cli.adoption import gate
from rsi_core.errors import Forbidden
from tests.reflection.scenes import RULE, corrected, failing, news, offers, session
from tests.support import recording


def test_auto_mode_adopts_in_a_dirty_tree_holds_corrections_and_reverts_what_regressed_for_good(
    user, cluster
):
    user.write("shipping.py", "work in progress")
    before = user.tree()
    corrected(user)
    ended = recording.write_trouble(user)[-1]
    assert user.json("mode", "auto")["mode"] == "auto"

    run = user.json("reflect", "--no-model", "--ended", ended)
    assert offers(run) == {"skill0": ("skill", False), "rule0": ("rules", True)}
    told = "\n".join(news(user))
    assert ("Auto mode adopted" in told, "because it comes from a correction" in told) == (True, True)
    assert RULE not in (user.cwd / "AGENTS.md").read_text()
    assert user.tree() != before

    client = cluster.client()
    review = user.json("adopt", "rule0")["review"]
    approval = {"review": "review:2", "files": review["files"]}
    assert gate.wait(client, run["run"], "review:2")["review"] == review
    with pytest.raises(Forbidden, match="held for a person"):
        client.post(f"/runs/{run['run']}/auto-approvals", approval)

    failing(user)
    again = user.json("reflect", "--no-model", "--ended", failing(user))
    told = "\n".join(news(user))
    assert ("Auto mode reverted" in told, "an earlier adoption aimed" in told) == (True, True)
    assert "from a correction" not in told
    assert (offers(again)["skill0"], user.tree()) == (("skill", True), before)
    assert [each["auto"] for each in user.json("ledger")["adoptions"]] == [True, True]


def test_in_review_mode_the_end_of_a_session_and_the_news_start_no_cluster(user, tmp_path):
    ended, home = recording.write_trouble(user)[-1], tmp_path / "unused"
    assert user.json("reflect", "--ended", ended, RSI_HOME=str(home))["run"] is None
    assert len(user.json("report", "--news", RSI_HOME=str(home))["news"]) == 1
    assert not (home / "logs").exists()


def test_the_report_shows_rates_friction_components_and_what_is_amiss_and_text_stays_text(user):
    recording.write_trouble(user)
    for _ in range(2):
        session(user).user("Go.").fails("frob", "error: <img src=x> | [a](b) \x1b[2J is unknown").save()
    user.write(".pi/APPEND_SYSTEM.md", "x" * 8_001)
    user.write(".pi/skills/dropped/SKILL.md", "No frontmatter.")
    user.write(".pi/skills/quiet/SKILL.md", "---\nname: quiet\ndescription: Be quiet.\n---\n")
    for number in range(51):
        user.write(f".pi/memory/{number}.md", "x" * 11_000)

    report = user.json("report")
    ((tool, results, errors, _),) = (each.values() for each in report["tools"])
    assert (tool, results, errors, len(report["friction"]), len(report["warnings"])) == ("bash", 6, 4, 2, 3)
    assert [each["path"].split("/")[2] for each in report["skills"]] == ["dropped", "quiet"]
    assert {each["component"]: each["files"] for each in report["components"]} == {
        "system": 1, "memory": 51, "skill": 2, "rules": 1
    }  # fmt: skip
    markdown, plain = user.run("report", "--markdown").out, user.run("report").out
    assert ("| bash | 67% of 6 |" in markdown, "67% of 6" in plain) == (True, True)
    assert "<img" not in markdown.replace("\\<", "")
    assert "\x1b" not in markdown + plain
