"""What the words after `rsi` mean, and that a mistake in them costs nothing."""

import json

import pytest

from rsi_cli.catalog import COMMANDS
from rsi_cli.typos import refuse_typo
from rsi_core.errors import UsageError


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("stpo 42", "stop 42"),
        ("statsu", "status"),
        ("Status", "status"),
        ("adpot final0 --yes", "adopt final0 --yes"),
        ("strat fix the build", "start fix the build"),
        ("lib", "library"),
        ("docter", "doctor"),
        ("clsuter down", "cluster down"),
        ("down", "cluster down"),
        ("queue stop", "admin queue stop"),
        ("trial --run 3", "trial --run 3"),
        ("apply repos.txt --edits fix.txt", "bulk apply repos.txt --edits fix.txt"),
        ("draft", "bulk draft"),
        ("make --count 50", "suite make --count 50"),
        ("add lint repos.txt --cron=@daily", "schedule add lint repos.txt --cron=@daily"),
    ],
)
def test_a_slip_is_answered_with_the_command_that_was_meant(typed, meant):
    with pytest.raises(UsageError, match=f"Did you mean `rsi {meant}`"):
        refuse_typo(typed.split(), COMMANDS)


@pytest.mark.parametrize(
    "words",
    [
        ["speed", "up", "the", "build"],
        ["fix", "42"],
        ["add", "a", "status", "page"],
        ["add", "a", "--verbose", "flag"],
        ["make", "shop.py", "faster"],
        ["apply", "the", "discount"],
        ["refactor"],
        ["stop the flicker"],
        ["修复", "测试"],
    ],
)
def test_ordinary_tasks_are_no_slips(words):
    refuse_typo(words, COMMANDS)


def test_slips_and_malformed_options_exit_2_before_a_cluster_or_a_model_is_touched(user, tmp_path):
    untouched = tmp_path / "untouched"
    for words, said in {
        "stpo 42": "Did you mean `rsi stop 42`?",
        "queue stop": "Did you mean `rsi admin queue stop`?",
        "cluster stauts": "stauts",
        "start --max-ussd 3 fix it": "--max-usd",
        "start --k two fix it": "--k",
        "start --k 9 fix it": "--k",
        "start --yes=no fix it": "--yes",
        "probe --model": "--model",
        "start --ref main fix it": "--repo",
        "stop the flicker": "rsi stop --help",
    }.items():
        done = user.run(*words.split(), RSI_HOME=str(untouched))
        assert (done.code, done.out) == (2, ""), words
        assert said in done.err, words
    assert not (untouched / "logs").exists()
    assert user.model.calls == []


def test_a_first_word_that_is_no_verb_starts_the_loop_on_all_the_words(user):
    user.settings(verifier=None)
    done = user.run("speed", "up", "the", "build", "--yes", PI_RSI_FAKE="1")
    run = user.json("status")
    assert (done.code, run["kind"], run["task"]) == (0, "loop", "speed up the build --yes")
    assert run["outcome"] == "pending"
    assert "--yes is taken as part of the task" in done.err


def test_options_end_where_the_task_begins_but_go_anywhere_without_one(user):
    user.settings(verifier=None)
    run = user.json("probe", "--fake", "--k=2", "--domain", "post", "explain", "--dry-run", "--k", "3")
    assert (run["task"], run["rollouts"], run["domain"]) == ("explain --dry-run --k 3", 2, "post")

    done = user.run("probe", "--fake", "--detach", "--", "--json", "is", "broken")
    latest = user.json("status")
    assert latest["task"] == "--json is broken"
    assert done.out == f"next: rsi watch {latest['run']}\n"

    assert json.loads(user.run("watch", run["run"], "--once", "--json").out)["run"] == run["run"]
    assert json.loads(user.run("--json", "status", run["run"]).out)["run"] == run["run"]
