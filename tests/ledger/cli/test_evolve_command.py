"""What `rsi evolve` shows and writes, with given results in place of a model's."""

import json
import re

import pytest

from rsi_api.ledger.runs import surfaces
from rsi_core.evidence.causes import Cause
from rsi_core.harness import delta
from rsi_core.harness.diffs import CHANGES, unified
from rsi_core.runs.amending import Amended
from rsi_core.trials import suite
from rsi_core.trials.suite import Task
from tests.ledger.seeding import ASKED, LOAD_CHECKS, rollouts_pass_if
from tests.planting.scenes import CODE, add_shop, held, killed, said_until
from tests.support.plans import probed
from tests.trials.scenes import PATH
from tests.web.scenes import Reader, link

RULE = "Rebuild the <b>list</b> before you finish."
SMALL = ("--max-rollouts", 30, "--seed", 1, "--max-usd", 500)
OPERATORS = {"equal": "==", "unequal": "!=", "both": "and", "minus": "-"}


def write_suite(user, tasks=8):
    made = [Task(id=f"t{n}", prompt=f"Weigh parcel {n}.", check="true", group=f"g{n}") for n in range(tasks)]
    return user.write(PATH, suite.render(made))


def _edit(session, claim):
    base = surfaces.base(session, claim.run)
    changes = base.changes_to(delta.apply(base, [delta.Append(base.rules, f"- {RULE}")]))
    made = Amended(diff=unified(changes), notes="It forgot the list.", fingerprint="rule", **ASKED)
    return made, {f"{claim.step.spec.label}.changes": CHANGES.dump_json(changes)}


def trains(passes):
    """`passes` gets the edits that a rollout has."""

    def train(_session, claim):
        if passes(claim.step.spec.edits):
            return probed(True), {}
        return probed(False).model_copy(update={"cause": Cause(kind="untested")}), {}

    return {"train": train, "amend": _edit}


@pytest.fixture
def searching(worker):
    worker.given = LOAD_CHECKS | trains(bool) | rollouts_pass_if(lambda rules: RULE in rules)


def test_what_would_stop_the_search_is_said_before_a_suite_is_made(user, ledger):
    before = user.tree()
    assert "run `rsi start evolve the old prices`" in user.error("evolve", "the", "old", "prices", code=2)
    assert "20 rollouts are too few" in user.error("evolve", "--max-rollouts", 20, code=2)
    assert "no suite at" in user.error("evolve", "--suite", "none.toml", code=2)
    assert "too low for a verdict" in user.error("evolve", "--max-usd", 0.05, code=1)
    assert user.tree() == before
    user.write("shipping.py", "uncommitted")
    assert "uncommitted changes" in user.error("evolve", code=3)
    assert ledger.sql("SELECT count(*) FROM runs WHERE kind <> 'forecast'") == [(0,)]


def test_an_edit_that_won_only_in_training_is_shown_everywhere_as_no_proof(user, worker, ledger, searching):
    seen = []

    def watched_edit(session, claim):
        seen.append(user.run("watch", "--once").out)
        return _edit(session, claim)

    worker.given |= rollouts_pass_if(lambda _: False) | {"amend": watched_edit}
    user.models(local=user.model.provider(), strong=user.model.provider())
    user.write("AGENTS.md", rules := "# parcels\n")
    write_suite(user)

    done = user.run("evolve", *SMALL, "--yes", "--model", "local/model", "--editor-model", "strong/model")

    run = user.json("status")
    assert (done.code, run["outcome"], run["search"]["proved"]) == (0, "pending", None), done
    assert run["forecast"]["models"] == ["local/model", "strong/model"]
    assert re.search(
        r"^Round \d: no edit tried yet, \d+ of 30 rollouts, .0.00 spent, up to .* left", seen[0], re.M
    )
    assert "After the search: 1 of 1 edit kept" in done.err
    assert done.out.endswith(f"next: rsi decline {run['run']}\n")
    reader = Reader(link(ledger.client()))
    pages = [reader.get(f"runs/{run['run']}{page}") for page in ("", "/review")]
    assert not any("<b>list" in page.source for page in pages)
    for shown in (done.out, user.run("status").out, *(page.text for page in pages)):
        assert ("No gain is proved" in shown, "No sign that this helps" in shown) == (True, False)
        assert "the agent ran nothing after its last edit" in shown
        assert run["search"]["edits"][0]["answers"][0]["rollout"] in shown
        assert "have been used once" in shown
        assert "Cost: " in shown
        assert shown.count("before you finish.") >= 2
    assert "--yes alone does not adopt it" in user.error("adopt", "--yes", code=3)
    assert (user.cwd / "AGENTS.md").read_text() == rules


def test_a_search_that_keeps_nothing_says_so_and_gives_each_edits_fate(user, worker):
    worker.given = trains(lambda _: False)
    file = write_suite(user)

    run = user.json("evolve", *SMALL)

    assert (run["outcome"], run["verdict"], run["proved"]) == ("unchanged", None, None)
    assert run["held_out"] == [task.id for task in suite.read(file) if task.split == "held-out"] != []
    assert run["edits"][0]["fate"] in ("no_gain", "undecided")
    shown = user.run("status").out
    assert "No gain is proved: the search kept no edit" in shown
    assert "have not been used yet" in shown


def test_a_search_waits_for_a_command_that_is_adding_tasks_and_adds_none_itself(
    user, ledger, worker, searching
):
    add_shop(user)
    write_suite(user)
    user.commit()

    with held(user, worker, "plant", "make 1 task", "suite", "make", "--count", 1) as (making, _):
        search = user.spawn("evolve", "--fake", "--force", *SMALL)
        said_until(search, "Waiting for another command")

    assert [user.finish(each).code for each in (making, search)] == [0, 0]
    assert ledger.sql("SELECT kind FROM runs ORDER BY id") == [("make",), ("evolve",)]
    assert len(suite.read(user.cwd / PATH)) == 9


def test_a_repository_with_only_tests_gets_its_settings_and_a_suite_although_the_command_is_killed(
    user, ledger, worker, searching
):
    user.git("rm", "-r", ".pi", "shipping.py", "check.py", "scripts")
    user.write("Makefile", "test:\n\tpython3 -S -m unittest\n")
    code, tests = "", "import unittest\n\nimport sums\n\n\nclass Sums(unittest.TestCase):\n"
    for number, (name, sign) in enumerate(OPERATORS.items()):
        if number == 3:
            user.commit()
        code += f"def {name}(a, b):\n    return a {sign} b\n\n\n"
        tests += f"    def test_{name}(self):\n        self.assertEqual(sums.{name}(6, 3), 6 {sign} 3)\n\n"
        user.write("sums.py", code)
        user.write("test_sums.py", tests)
    user.git("commit", "--all", "--message=Give sums a function minus that returns the difference of a and b")

    first = killed(user, worker, "vet", "mine 1 commit", "evolve", *SMALL)
    killed(user, worker, "plant", "make 99 tasks", "evolve", "--fake", *SMALL)
    done = user.run("evolve", "--json", *SMALL, "--yes")

    assert done.code == 0, done
    tasks = [task for (task,) in ledger.sql("SELECT submitted->>'task' FROM runs")]
    assert (tasks.count("mine 1 commit"), tasks.count("make 99 tasks")) == (1, 1)
    settings, file = user.cwd / ".rsi/settings.json", user.cwd / ".rsi/suite.toml"
    assert json.loads(settings.read_text()) == {"verifier": "make test"}
    said = [first.index(each) for each in ("Forecast for the search", str(settings), f"writes one to {file}")]
    assert said == sorted(said)
    mined, *planted = suite.read(file)
    assert (bool(mined.check_ref), len(planted) >= 4, all(task.fault for task in planted)) == (True,) * 3
    run = json.loads(done.out)
    assert (run["outcome"], run["verdict"], run["proved"]) == ("adopted", "better", "better")


def test_tests_that_fail_today_are_named_before_anything_is_mined(user, ledger):
    add_shop(user)
    user.write("shop.py", CODE.replace('"DE"', '"FR"'))
    user.commit()

    said = user.error("evolve", "--fake", *SMALL, code=3)

    assert re.search(r"The failing tests: `test_country .*`rsi init --verifier COMMAND`", said, re.S)
    assert (ledger.sql("SELECT kind FROM runs"), (user.cwd / PATH).exists()) == ([("make",)], False)


def test_a_suite_whose_making_ended_after_the_mining_is_not_used_in_silence(user):
    user.write(PATH, suite.render([Task(id="mined", prompt="p", check="true", ref="HEAD", check_ref="HEAD")]))
    assert "only 1 task from the history, and no planted one" in user.run("evolve", "--fake", *SMALL).err


def test_a_batch_searches_in_each_folder_and_leaves_out_one_with_too_few_tasks(user, ledger, searching):
    small = user.folder / "small"
    user.git("clone", user.project, small)
    user.git("remote", "remove", "origin", cwd=small)
    file = write_suite(user)
    user.cwd = small
    write_suite(user, tasks=3)
    listed = user.folder / "list"
    listed.write_text(f"{user.project}\n{small}\n")
    options = ("--max-rollouts", 30, "--max-usd", 500, "--repo-max-usd", 500)

    batch = user.json("bulk", "evolve", listed, *options)

    assert (batch["counts"], batch["next"]) == (
        {"pending": 1, "failed": 1},
        f"rsi bulk adopt {batch['batch']}",
    )
    searched, failed = user.json("bulk", "report")["repositories"]
    assert (searched["result"], "too few tasks" in failed["reason"]) == ("better", True)
    page = Reader(link(ledger.client())).get(f"batches/{batch['batch']}?result=better")
    assert ("1 of 2" in page.text, f'id="run-{searched["run"]}"' in page.source) == (True, True)
    assert {task.split for task in suite.read(file)} == {"training", "held-out"}
    assert len(user.json("bulk", "adopt", "--yes")["adoptions"]) == 1
    assert RULE in (user.project / "AGENTS.md").read_text()
