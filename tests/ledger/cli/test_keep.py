"""Keeping, at the gate, parts that a pruning cuts."""

import pytest

from tests.cli.terminal import Terminal
from tests.ledger.cli.test_prune import screens
from tests.ledger.seeding import LOAD_CHECKS, rollouts_pass_if
from tests.trials.scenes import SMALL, write_suite
from tests.web.scenes import Reader, link

WHOLE = "\ufeff# Shop\r\n\r\n- Be exact.\r\n- Be brief.\r\n- Be kind.\r\n- Be calm.\r\n"
BRIEF, KIND, CALM = (("--keep", f"AGENTS.md:{line}") for line in (4, 5, 6))


@pytest.fixture
def pruned(user, worker):
    """Its candidate cuts all but the first rule."""
    worker.given = LOAD_CHECKS | screens(lambda out: 0 not in out) | rollouts_pass_if(lambda _: True)
    user.write("AGENTS.md", WHOLE)
    write_suite(user, "true")
    user.commit()
    run = user.json("prune", *SMALL)
    assert [part["decision"] for part in run["parts"]] == ["kept", "cut", "cut", "cut"]


def rules(user):
    return (user.cwd / "AGENTS.md").read_bytes().decode()


def test_the_gate_delivers_the_parts_that_were_kept_and_says_what_was_tried(user, worker, ledger, pruned):
    assert "as in AGENTS.md:12" in user.error("adopt", "--keep", "AGENTS.md", code=2)
    assert "It cuts AGENTS.md:4, AGENTS.md:5" in user.error("adopt", "--keep", "AGENTS.md:3", code=2)
    assert "so nothing changes" in user.error("adopt", "--yes", *BRIEF, *KIND, *CALM, code=3)

    with Terminal(user, "adopt") as terminal:
        terminal.expect(r"\[y/N\]")
        terminal.type("AGENTS.md:3\nAGENTS.md:6\nn\n")
        terminal.finish()
    assert "Answer y or n, or one of these: AGENTS.md:4" in terminal.text
    assert "rsi adopt lean --run 1 --keep AGENTS.md:6" in terminal.text

    shown = user.json("adopt", "--keep", "./AGENTS.md:4")
    review, reader = shown["review"], Reader(link(ledger.client()))
    assert (review["kept"], review["trial"]) == (["AGENTS.md:4"], None)
    assert shown["next"] == "rsi adopt lean --run 1 --keep AGENTS.md:4 --yes"
    assert "of the leaner harness" in review["benefit"]["text"]
    assert [part["decision"] for part in review["pruning"]["parts"]] == ["kept", "kept", "cut", "cut"]

    assert "rsi adopt lean --run 1" in reader.approve(reader.get("runs/1/review")).text
    assert "rsi withdraw 1" in user.error("adopt", "--yes", *KIND, code=3)
    user.json("adopt")
    assert rules(user) == WHOLE.removesuffix("- Be kind.\r\n- Be calm.\r\n")
    user.json("revert", 1, "--force")
    assert rules(user) == WHOLE

    user.settings(requireBetter=True)
    user.commit()
    refusal = user.error("adopt", "--yes", *CALM, code=3)
    assert "none has tried exactly these files" in refusal
    worker.given |= rollouts_pass_if(lambda text: "calm" in text and "brief" not in text)
    tried = user.json(*refusal.split("`")[1].split()[1:])
    assert tried["next"] == "rsi adopt lean --run 1 --keep AGENTS.md:6"
    assert "better" not in user.json("adopt", "--run", 1)["review"]["benefit"]["text"]

    user.json("adopt", "--yes", *CALM)
    assert rules(user) == WHOLE.replace("- Be brief.\r\n- Be kind.\r\n", "")
