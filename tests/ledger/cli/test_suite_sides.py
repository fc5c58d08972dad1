"""What commands make of the sides that a suite's file records, on a cluster that has seen no search."""

from rsi_core.runs.steps import Vetted
from rsi_core.trials import suite
from rsi_core.trials.suite import Task
from tests.ledger.seeding import LOAD_CHECKS, rollouts_pass_if
from tests.trials.scenes import PATH


def test_trials_leave_out_training_tasks_and_each_use_of_the_others_is_shown(user, worker):
    worker.given = LOAD_CHECKS | rollouts_pass_if(lambda rules: "British" in rules)
    tasks = [
        Task(id="seen", prompt="weigh parcels", check="false", split="training", group="scales"),
        Task(id="relative", prompt="round grams", check="false", group="scales"),
        Task(id="unseen", prompt="ship boxes", check="false", split="held-out"),
    ]
    user.write(PATH, suite.render(tasks))
    user.commit()
    edits = '<edits><append path="AGENTS.md">Prefer British spelling.</append></edits>'
    source = user.json("reflect", "--edits", user.write("../edits.xml", edits))["run"]

    first = user.json("trial", "--run", source, "--max-rollouts", 2)
    split = {"seed": 1, "training": ["seen", "relative"], "held_out": ["unseen"], "uses": 1}
    assert (first["split"], first["trial"]["trained_on"], first["covers"]["tasks"]) == (split, 2, 1)
    more = user.json("trial", "--continue", first["run"], "--max-rollouts", 14)
    assert (more["verdict"], more["split"]) == ("better", split)
    assert [(task["id"], task["pairs"]) for task in more["trial"]["tasks"]] == [("unseen", 7)]

    user.write(PATH, suite.render([*tasks[:2], tasks[2].model_copy(update={"id": "renamed"})]))
    again = " ".join(user.run("trial", "--run", source, "--max-rollouts", 2).out.split())
    assert "leaves out 2 tasks that a search has trained on" in again
    worker.given |= {"vet": lambda *_: (Vetted(status="unproven", detail=""), {})}
    checked = " ".join(user.run("suite", "check").out.split())
    gate = " ".join(user.run("adopt", "all", "--yes", "--run", source).out.split())
    for shown in (again, checked, gate):
        assert "has 2 tasks for training and 1 held out. The held-out tasks have been used 2 times" in shown
        assert "without a known solution" in shown


def test_a_recorded_split_does_not_make_the_tree_dirty_and_another_change_does(user, worker):
    worker.given = LOAD_CHECKS
    task = Task(id="seen", prompt="weigh parcels", check="false")
    user.write("tasks.toml", suite.render([task]))
    user.commit()
    edits = '<edits><append path="AGENTS.md">Prefer British spelling.</append></edits>'
    adopt = (
        "adopt",
        "all",
        "--yes",
        "--run",
        user.json("reflect", "--edits", user.write("../e.xml", edits))["run"],
    )

    user.write("tasks.toml", suite.render([task.model_copy(update={"split": "training", "check": "true"})]))
    assert "uncommitted changes: tasks.toml" in user.run(*adopt).err
    split = suite.render([task]).replace("[[task]]\n", '[[task]]\nsplit = "training"\n')
    user.write("tasks.toml", f"# A comment\n{split}")
    assert "uncommitted changes: tasks.toml" in user.run(*adopt).err
    user.write("tasks.toml", split)
    user.json(*adopt)
    assert "British" in (user.cwd / "AGENTS.md").read_text()


def test_mining_that_finds_nothing_blames_a_shallow_clone_only_in_one(user):
    assert user.error("suite", "mine", code=2).endswith("in at most 20 files.")
    user.git("commit", "--allow-empty", "--message", "Begin again")
    user.git("clone", "--depth=1", user.project.as_uri(), shallow := user.folder / "shallow")
    user.cwd = shallow
    assert "`git fetch --unshallow`" in user.error("suite", "mine", code=2)


def test_mining_passes_over_a_bare_title_for_much_code(user, worker):
    worker.given = {"vet": lambda *_: (user.run("stop") and Vetted(status="sound", detail=""), {})}
    for name, lines, message in (("small", 1, "Greet by name"), ("large", 1200, "Rework the parser")):
        user.write(f"{name}.py", "pass\n" * lines)
        user.write(f"tests/test_{name}.py", f"import {name}\n")
        user.git("add", "--all")
        user.git("commit", "--message", message)
    mine = ("suite", "mine", "--json", "--limit", 1)
    user.json(*mine, code=1)
    # To resume it would add no task.
    assert user.json("status")["next"] == "rsi suite mine"
    worker.given = {"vet": lambda *_: (Vetted(status="sound", detail=""), {})}

    run = user.json(*mine)

    assert [task.prompt for task in suite.read(user.cwd / PATH)] == ["Greet by name"]
    assert [name[:17] for name in run["thin"]] == ["rework-the-parser"]
    assert user.run("show").out == f"Run {run['run']} has no evidence.\n"
    assert "With --rewrite" in user.error(*mine, code=2)
