"""What the gate shows, and what each answer to it does."""

import hashlib
import os

from rsi_cli.demo.server import Reply
from tests.adoption.scenes import TASK, at_terminal, composing, read, states
from tests.ledger.seeding import LOAD_CHECKS

SCRIPT = "#!/bin/sh\npython3 scripts/build_prices.py\n"
SCRIPT_PATH = ".pi/skills/prices/scripts/build.sh"
EDITS = f"""
<replace path="AGENTS.md"><old>Use only the standard library.</old><new>Add no dependency.</new></replace>
<write path=".pi/skills/prices/SKILL.md">
---
name: prices
description: "Use when prices change."
---
Run scripts/build.sh.
</write>
<write path="{SCRIPT_PATH}">
{SCRIPT}</write>
<delete path=".pi/prompts/old.md"/>
"""


def test_a_regression_waits_at_the_gate_in_spite_of_yes_and_only_a_persons_yes_adopts_it(user, model, worker):
    worker.faked = {"probe", "propose"}
    worker.given = LOAD_CHECKS
    model.script = composing(EDITS, reflection=Reply(status=401, error="The key has expired."))
    user.settings(verifier="test -f .pi/prompts/old.md")
    user.write(".pi/prompts/old.md", "An old prompt.\n")
    before, rules = user.tree(), read(user)

    held = user.run("start", "--yes", TASK)
    assert (held.code, user.json("status")["outcome"], user.tree()) == (0, "pending", before)
    assert "every reference probe passed the verifier, and final0 did not" in held.out
    assert held.out.splitlines()[-1].startswith("next: rsi show")

    done, screen = at_terminal(user, "adopt", answer="no\n")
    shown = " ".join(screen.split())
    for part in (
        "-- Use only the standard library.",
        "+- Add no dependency.",
        "+python3 scripts/build_prices.py",
        "modified AGENTS.md",
        "removed .pi/prompts/old.md",
        "added .pi/skills/prices/SKILL.md",
        f"script {SCRIPT_PATH} sha256 {hashlib.sha256(SCRIPT.encode()).hexdigest()}",
        f"always on {len(rules)} ->",
        "in total",
        "passed before, failed after",
    ):
        assert part in shown
    assert (done.code, user.tree()) == (0, before)

    done, _ = at_terminal(user, "adopt", answer="\x04")
    assert (done.code, user.tree()) == (0, before)

    done, _ = at_terminal(user, "adopt", answer="y\n", meanwhile=lambda: user.write("AGENTS.md", "Mine.\n"))
    assert (done.code, user.tree().keys(), read(user)) == (3, before.keys(), "Mine.\n")

    user.write("AGENTS.md", rules.replace("standard library", "standard library of 3.11"))
    assert "final0 no longer applies: AGENTS.md" in user.error("adopt", "--yes", code=3)

    mine = rules.replace("# parcels", "# Parcels") + "\nMy own rule.\n"
    user.write("AGENTS.md", mine)
    edited = user.tree()
    done, _ = at_terminal(user, "adopt", answer="yes\n")
    assert done.code == 0
    assert read(user).startswith(mine.replace("Use only the standard library.", "Add no dependency."))
    assert os.access(user.project / SCRIPT_PATH, os.X_OK)
    assert not (user.project / ".pi/prompts").exists()

    status = user.json("status")
    assert status["outcome"] == "adopted"
    assert "The key has expired." in status["reflector"]
    assert states(user) == ["abandoned", "delivered"]
    user.json("revert", status["adoption"])
    assert user.tree() == edited
