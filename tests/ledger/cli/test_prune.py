"""`rsi prune` from the command line, with given results or the fake agent in place of a model."""

import pytest

from rsi_core.pruning.work import Work
from rsi_core.runs.steps import Rated
from tests.ledger.cli.test_models import RATES
from tests.ledger.seeding import LOAD_CHECKS, rollouts_pass_if
from tests.support.plans import PINNED, probed
from tests.trials.scenes import BAN, NEEDED, PADDED, PADDING, SMALL, write_suite
from tests.web.scenes import Reader, link

SKILL = "---\nname: labels\ndescription: Use it to print a label.\n---\n\nPrint the label in large type.\n"


def screens(passes):
    """`passes` gets the indices of the parts that a rollout lacks. The needed rule is the first."""

    def screen(_session, claim):
        step = claim.step.spec
        return probed(passes(step.draw.left_out)), {
            f"work-of-{step.label}": Work().model_dump_json().encode()
        }

    return {"screen": screen}


@pytest.fixture
def padded(user, worker):
    worker.given = LOAD_CHECKS | screens(lambda out: 0 not in out) | rollouts_pass_if(lambda rules: True)
    user.write("AGENTS.md", PADDED)
    write_suite(user, "true")
    user.commit()


def test_what_cannot_be_pruned_is_refused_before_a_run_is_made(user, ledger, padded):
    assert "run `rsi start prune the old branches`" in user.error("prune", "the", "old", "branches", code=2)
    assert "20 rollouts are too few" in user.error("prune", "--max-rollouts", 20, code=2)
    assert "no suite at" in user.error("prune", "--suite", "none.toml", code=2)
    user.write("AGENTS.md", f"- {BAN}\n")
    assert "may be cut (AGENTS.md:1: it may forbid" in user.error("prune", code=2)
    user.write("AGENTS.md", "\n")
    assert "nothing to prune" in user.error("prune", code=2)
    assert ledger.sql("SELECT count(*) FROM runs") == [(0,)]


def test_a_stopped_pruning_pays_for_nothing_twice_and_its_adoption_can_be_moved(user, worker, ledger, padded):
    user.write(".pi/skills/labels/SKILL.md", SKILL)
    user.commit()
    screen, refusals = worker.given["screen"], []

    def interrupted(session, claim):
        if claim.step.spec.index == 5 and not refusals:
            refusals.append(user.error("start", "--fake", "--detach", "tidy up", code=3))
            user.run("stop")
        return screen(session, claim)

    worker.given["screen"] = interrupted
    stopped = user.json("prune", *SMALL, code=1)
    assert (stopped["outcome"], stopped["rollouts"], stopped["forecast"]["units"][0]["steps"]) == (
        "aborted",
        5,
        28,
    )
    assert "lock" in refusals[0]

    gate = user.run("resume").out
    run = user.json("status")

    twice = "SELECT step_id FROM attempts WHERE ending = 'done' GROUP BY step_id HAVING count(*) > 1"
    assert (run["outcome"], run["selected"], run["hold"], ledger.sql(twice)) == ("pending", "lean", None, [])
    reader = Reader(link(ledger.client()))
    pages = [reader.get(f"runs/{run['run']}{page}").text for page in ("", "/review")]
    for shown in (gate, user.run("status").out, *pages):
        assert "The lean harness lacks 2 of 5 parts" in shown
        assert "no rollout used this skill" in shown
        assert "not tested: it may forbid something" in shown
    assert "held-out" not in gate
    user.json("adopt", "--yes")
    assert (user.cwd / "AGENTS.md").read_text() == f"# parcels\n\n- {NEEDED}\n- {BAN}\n"
    assert (user.cwd / ".pi/skills/labels/SKILL.md").read_text() == SKILL

    user.commit()
    user.json("export", export := user.folder / "history.tar.gz")
    user.git("clone", user.project, moved := user.folder / "moved")
    user.cwd = moved
    user.git("remote", "set-url", "origin", "https://example.com/moved.git")
    assert user.json("import", export)["adoptions"] == 1
    (adoption,) = user.json("ledger")["adoptions"]
    user.json("revert", adoption["adoption"], "--yes")
    assert (moved / "AGENTS.md").read_text() == PADDED


def test_yes_takes_a_lean_harness_only_once_a_trial_has_shown_it_no_worse(user, worker, padded):
    def loses_a_pair(_session, claim):
        step = claim.step.spec
        return probed(step.side == "baseline" or step.pair != 5), {}

    worker.given["rollout"] = loses_a_pair
    held = user.json("prune", *SMALL, "--yes")

    assert (held["outcome"], held["no_worse"], held["adoption"]) == ("pending", False, None)
    assert f"To settle it, run `{held['next']}`" in user.run("status").out
    worker.given |= rollouts_pass_if(lambda rules: True)
    assert user.json("trial", "--margin", 50, "--require", "no-worse")["no_worse"]
    assert "--yes alone does not adopt it" in user.error("adopt", "--yes", code=3)
    assert held["next"].startswith(f"rsi trial --continue {held['run']}")
    settled = user.json(*held["next"].split()[1:])
    assert (settled["no_worse"], settled["hold"], settled["pruning"]["rollouts"]) == (True, None, 12)
    user.json("adopt", "--yes")
    assert PADDING[0] not in (user.cwd / "AGENTS.md").read_text()


def test_a_suite_that_nothing_passes_cuts_nothing(user, worker, ledger, padded):
    worker.given = screens(lambda _: False)
    ledger.sql("UPDATE teams SET require_trial = 'cheaper' RETURNING id")

    run = user.json("prune", *SMALL, "--yes")

    assert "whether the lean harness is cheaper and no worse" in run["plan"]
    assert (run["outcome"], run["trial"], run["next"]) == ("unchanged", None, "rsi suite check")
    assert {part["decision"] for part in run["parts"]} == {"not_tested", "protected"}
    assert "Only 0 of 12 rollouts passed" in user.run("status").out


def test_the_default_time_covers_the_default_rollouts_two_at_a_time(user, worker, padded):
    worker.given["forecast"] = lambda *_: (Rated(rates=RATES, slots=2), {})

    def stopped(*_):
        user.run("stop")
        return PINNED, {}

    worker.given["snapshot"] = stopped

    forecast = user.json("prune", code=1)["forecast"]

    assert (forecast["minutes"], forecast["shortfalls"]) == (2100, [])


def test_a_fake_pruning_of_another_hosts_rules_is_held(user, worker):
    worker.given = {"rollout": lambda *_: (probed(True), {})}
    (user.cwd / "AGENTS.md").unlink()
    user.write("CLAUDE.md", PADDED.replace("\n", "\r\n"))
    suite = write_suite(user, f"grep -q '{NEEDED}' CLAUDE.md")
    user.commit()

    run = user.ended(user.json("prune", *SMALL, "--host", "claude", "--suite", suite, "--fake", "--detach"))

    decided = [(part["path"], part["decision"]) for part in run["pruning"]["parts"]]
    assert decided == [("CLAUDE.md", each) for each in ("kept", "cut", "protected", "cut")]
    assert "fake agent" in run["hold"]
    assert not run["benefits"]["lean"]["shown"]
