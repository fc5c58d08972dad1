"""`rsi lint` and `rsi report`, for someone with no agent and no cluster."""

import shutil

import pytest

import rsi_hosts
from tests.loading.scenes import put, skill
from tests.sessions.claude_files import ClaudeSession
from tests.support.recording import Written
from tests.support.rollouts import Rollout
from tests.support.users import NoCluster, User


@pytest.fixture
def user(model, tmp_path):
    someone = User(NoCluster(tmp_path), model, tmp_path)
    shutil.rmtree(someone.project / ".pi")
    return someone


def test_lint_needs_no_set_up_and_the_report_has_the_same_findings(user):
    clean = user.json("lint", RSI_URL="no address")
    assert (clean["findings"], list(clean["tokens"])) == ([], ["pi", "omp", "codex"])
    assert sum(part["tokens"] for part in clean["parts"]) == clean["tokens"]["pi"] > 0

    put(user.cwd, {"CLAUDE.md": "@AGENTS.md\n", "a,b/CLAUDE.md": "# Prices\n\nRun `scripts/prices.sh`.\n"})
    (finding,) = user.json("lint", code=3)["findings"]
    assert user.json("report")["findings"] == [finding]
    assert user.run("report").out.startswith("0 sessions of pi: 0 tool results, 0 errors.\n")
    done = user.run("lint", GITHUB_ACTIONS="true")
    said = "The script `scripts/prices.sh` does not exist."
    assert (done.code, done.err) == (3, "")
    assert done.out.splitlines()[-4:] == [
        f"a,b/CLAUDE.md:3: missing-path: {said}",
        f"::error file=a%2Cb/CLAUDE.md,line=3,title=rsi lint (missing-path)::{said}",
        "1 finding. Edit the harness, and lint again.",
        "next: rsi lint",
    ]
    assert user.json("lint", "--host", "codex")["findings"] == []
    assert "rsi start lint the code" in user.error("lint", "the", "code", code=2)
    assert not (user.folder / "state/logs").exists()


@pytest.mark.parametrize("host", rsi_hosts.HOSTS)
def test_the_report_names_the_skills_that_no_session_has_loaded(user, host):
    top = rsi_hosts.layout_of(host).skills
    put(user.cwd, {f"{top}/{name}/SKILL.md": skill(name) for name in ("read", "typed", "idle")})
    typed = f"{user.project}/{top}/typed/SKILL.md"
    if host == "claude":
        session = ClaudeSession(user.home, user.project)
        session.user("<command-message>typed</command-message>\n<command-name>/typed</command-name>")
    elif host == "codex":
        session = Rollout(user.home / ".codex", user.project).user("Use $typed now.")
    elif host == "omp":
        session = Written(user.home / ".omp/agent", user.project, host)
        session.entry("custom_message", customType="skill-prompt", details={"name": "typed", "path": typed})
    else:
        session = Written(user.agent, user.project).user(f'<skill name="typed" location="{typed}">')
    session.bash(f"cat {top}/read/SKILL.md").save()
    assert user.json("report", "--host", host)["unused_skills"] == [f"{top}/idle/SKILL.md"]
