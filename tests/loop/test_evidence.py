"""What editors are shown of a probe by real pi."""

import re

from rsi_cli.demo import TASK
from rsi_cli.demo.messages import Reply
from tests.support.scripts import mission, requests, running_commands

# A refused key ends the run before it probes any proposal.
REFUSED = Reply(status=401, error="No.")


def test_a_mission_shows_the_commands_the_hidden_failure_and_the_rules_that_the_agent_saw(user, model):
    topics = [
        f"## Topic {number}\n" + f"- Keep widget{number} tidy and small.\n" * 26 for number in range(42)
    ]
    topics[37] += "- Tests run with pytest.\n"
    user.write("AGENTS.md", "".join(topics))
    for number in range(14):
        body = f"---\nname: s{number}\ndescription: Use it for widget{number}.\n---\n{'UNREAD ' * 300}"
        user.write(f".pi/skills/s{number}/SKILL.md", body)
    user.settings(verifier="echo still broken; exit 1")
    solver = running_commands("echo reproduced; exit 1", "echo worked", "absent-pytest -q 2>&1 | tail -20")
    model.script = lambda request: REFUSED if mission(request) else solver(request)

    run = user.json("start", TASK, code=1)

    shown = requests(model, "propose INV")[0].prompt
    assert re.findall(r"^\d\. bash .*", shown, re.M) == [
        "1. bash `echo reproduced; exit 1`: exit 1",
        "2. bash `echo worked`: ok, printed `worked`",
        "3. bash `absent-pytest -q 2>&1 | tail -20`: failed, though the shell reported exit 0",
    ]
    assert "absent-pytest: command not found" in shown
    assert run["probes"][0]["tool_errors"] == 2
    assert "Before the agent began, the verifier failed with the same output." in shown
    assert "wrong turn" not in shown
    assert "- Tests run with pytest." in shown
    assert "UNREAD" not in shown
