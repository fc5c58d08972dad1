"""Adopting and reverting leaves every kind of project byte for byte as it was."""

import pytest

from tests.adoption.scenes import FAKE_RULE, FAKE_SKILL, fake_run, read


def large_and_odd(user):
    rules = "".join(f"- 规则 {n}: 重量は整数のグラムで表す。 Keep it so.\r\n" for n in range(480))
    assert len(rules) > 16_000
    user.write("AGENTS.md", f"\ufeff{rules}No final newline").chmod(0o640)
    user.write(".pi/skills/big/SKILL.md", "---\nname: big\ndescription: Big.\n---\n" + "A step.\n" * 40_000)
    user.write(".pi/skills/big/logo.png", bytes(range(256)) * 40)
    user.write(".pi/skills/big/scripts/go.sh", "#!/bin/sh\n").chmod(0o750)
    user.write(".agents/skills/colon/SKILL.md", "---\nname: colon\ndescription: Use when: always\n---\nGo.\n")
    return "AGENTS.md", FAKE_SKILL


def linked(user):
    (user.project / "AGENTS.md").rename(user.project / "CLAUDE.md")
    (user.project / "AGENTS.md").symlink_to("CLAUDE.md")
    (user.project / ".claude/skills").mkdir(parents=True)
    (user.project / ".pi/skills").symlink_to("../.claude/skills")
    return "CLAUDE.md", FAKE_SKILL.replace(".pi", ".claude")


def only_claude(user):
    (user.project / "AGENTS.md").rename(user.project / "CLAUDE.md")
    return "CLAUDE.md", FAKE_SKILL


def no_harness(user):
    user.git("rm", "-r", "AGENTS.md", ".pi")
    return "AGENTS.md", FAKE_SKILL


@pytest.mark.parametrize("shape", [large_and_odd, linked, only_claude, no_harness])
def test_a_project_is_unchanged_until_approval_and_the_same_again_after_a_revert(user, shape):
    user.settings(verifier=None)
    user.commit()
    rules, skill = shape(user)
    before = user.tree()

    run = fake_run(user, task="修复运费的计算")
    assert (run["outcome"], run["fallbacks"], user.tree()) == ("pending", 0, before)

    adopted = user.json("adopt", "--yes")
    after = user.tree()
    assert adopted["entry"] == "parcels/修复运费的计算"
    assert set(adopted["files"]) == {rules, skill}
    assert {path for path in after if after[path] != before.get(path)} == {rules, skill}
    assert FAKE_RULE in read(user, rules)
    if rules in before:
        (old, old_mode), (new, new_mode) = before[rules], after[rules]
        assert (new[: len(old)], new_mode) == (old, old_mode)
        assert new.count(b"\r\n") in (0, new.count(b"\n"))

    user.json("revert", adopted["entry"])
    assert user.tree() == before
