"""What a run will cost is said before it is spent, with real pi."""

import json
import shutil
import threading
from pathlib import Path

import pytest

from rsi_cli.demo.messages import Reply
from tests.bulk.fleet import bulk, listed, remote, repository
from tests.cli.terminal import Terminal
from tests.gateway.scenes import DEAR
from tests.support.users import eventually
from tests.trials.scenes import add_rule, write_suite

RECORDED = Path(__file__).parents[1] / "sessions/recorded/pi"


@pytest.fixture(autouse=True)
def _short_probes(user, model):
    user.settings(verifier=None)
    model.script = lambda request: Reply("Done.")


def answered(user, answer, *words):
    """The exit code and the screen. No model is called before the answer."""
    calls = len(user.model.calls)
    with Terminal(user, *map(str, words)) as terminal:
        terminal.expect(r"Go on anyway\? \[y/N\]")
        assert len(user.model.calls) == calls
        terminal.type(answer)
        return terminal.finish(), " ".join(terminal.text.split())


def declined(user, *options):
    """A probe that has its forecast, and goes no further because its cap is too low."""
    assert answered(user, "n\n", "probe", "--max-usd", 0.0001, *options, "again")[0] == 1
    return user.json("status")


def test_with_only_an_anthropic_key_a_loop_asks_before_it_spends_and_names_a_cap_that_fits(user, model):
    user.models(anthropic={"baseUrl": model.provider("anthropic-messages")["baseUrl"]})
    user.env["ANTHROPIC_API_KEY"] = model.key

    code, screen = answered(user, "\n", "start", "fix the bands")

    run = user.json("status")
    assert (code, run["outcome"], run["usd"], model.calls) == (1, "aborted_budget", 0, [])
    assert "about $5.22 and 20 minutes on anthropic/claude-opus-5-5" in screen
    assert "going by a typical probe of 25 turns" in screen
    assert "cap of $2.00 (default) cannot cover the forecast" in screen
    assert screen.endswith(f"next: rsi resume {run['run']} --max-usd 8")
    assert answered(user, "n\n", "resume", "--max-usd", 3)[0] == 3
    assert model.calls == []


def test_init_proposes_a_cap_for_a_loop_and_a_trial_after_it_asks_and_keeps_its_minutes(user, model):
    user.write(".pi/settings.json", "{}")
    init = ("init", "--verifier", "true", "--setup", "", "--no-extension")
    user.models()
    assert "no model" in user.json(*init)["reasons"]["maxUsd"]

    user.models(local=model.provider())
    with Terminal(user, *init) as terminal:
        terminal.expect(r"7  \(a loop takes about \$4.53 and 20 minutes on local/model\)\s+maxUsd")
        terminal.type("\n")
        assert terminal.finish() == 0
    assert json.loads((user.cwd / ".pi/settings.json").read_text()) == {
        "rsi": {"verifier": "true", "maxUsd": 7}
    }

    write_suite(user, "true")
    user.commit()
    add_rule(user, "Run the check.")
    code, screen = answered(user, "n\n", "trial", "--against", "HEAD")

    run = user.json("status")
    assert (code, model.calls, run["caps"]["maxRunMinutes"]["value"]) == (1, [], 360)
    assert "up to about $105.00 and 78 minutes on local/model" in screen
    assert "$7.00 pays for about 6 rollouts" in screen
    assert run["next"] == f"rsi resume {run['run']} --max-usd 160"


def test_a_yes_goes_on_within_the_cap_and_the_next_forecast_goes_by_that_probe(user, model):
    # The run has no forecast until its model is set up, so the question comes when it is resumed.
    user.models()
    assert user.json("probe", "--max-usd", 0.5, "look around", code=1)["next"] == "rsi doctor"
    user.models(local=model.provider())

    code, _ = answered(user, "y\n", "resume")

    first = user.json("status")
    assert (code, first["outcome"], first["caps"]["maxUsd"]["value"]) == (0, "probed", 0.5)

    user.models(local=model.provider(), dear=model.provider(cost=DEAR, id="large"))
    same, other = (declined(user, "--model", name) for name in ("local/model", "dear/large"))

    assert [run["forecast"]["units"][0]["basis"] for run in (same, other)] == ["earlier_runs", "other_models"]
    assert same["forecast"]["usd"] == pytest.approx(first["usd"], rel=0.01)
    assert other["forecast"]["usd"] == pytest.approx(5 * first["usd"], rel=0.05)


def test_a_script_is_warned_and_the_first_probe_corrects_the_forecast_everywhere(user, model):
    first_may_end, may_end = threading.Event(), threading.Event()

    def script(request):
        (may_end if model.calls else first_may_end).wait(200)
        return Reply("Done.")

    model.script = script
    user.settings(maxParallel=1)
    try:
        done = user.run("probe", "--json", "--detach", "--k", 3, "look around")
        run = json.loads(done.out)
        # A busy worker may leave a detached command without its forecast.
        first = run["forecast"] or user.until(run, lambda status: status["forecast"])["forecast"]
        assert (done.code, first["usd"]) == (0, pytest.approx(3 * 1.05))
        assert ("warning: The run's cap of $2.00" in done.err) == bool(run["forecast"])

        first_may_end.set()
        now = user.until(run, lambda status: status["corrected_forecast"])
        assert (now["forecast"], now["corrected_forecast"]["shortfalls"]) == (first, [])
        assert now["corrected_forecast"]["usd"] == pytest.approx(3 * model.usd, rel=0.01)
        for words in (["status"], ["watch", "--once"]):
            shown = " ".join(user.run(*words).out.split())
            assert "going by this run's 1 finished probe" in shown
            assert "cannot cover" not in shown
    finally:
        first_may_end.set()
        may_end.set()


def test_recorded_sessions_stand_in_for_probes_and_a_fake_run_has_no_forecast(user, model):
    recorded = next(RECORDED.glob("ordinary/*.jsonl")).read_text()
    (folder := user.agent / "sessions/any").mkdir(parents=True)
    (folder / "ours.jsonl").write_text(recorded.replace("/work/parcels", str(user.project)))
    shutil.copy(next(RECORDED.glob("overlong/*.jsonl")), folder / "of-another-project.jsonl")
    user.models(local=model.provider(cost=dict.fromkeys(DEAR, 0)))

    fake, done = user.run("probe", "--fake", "look around"), user.run("probe", "look around")

    assert "orecast" not in fake.err
    (line,) = (line for line in done.err.splitlines() if line.startswith("Forecast:"))
    assert "on local/model, at no cost" in line
    assert "going by 1 recorded session of this project" in line
    assert "$" not in line


def test_a_remotes_own_settings_are_read_before_the_question(user, model):
    code, screen = answered(
        user, "n\n", "probe", "--trust", "--repo", remote(user, "wide", k=4, maxUsd=3), "look around"
    )

    assert (code, model.calls) == (1, [])
    assert "about $4.20 and 12 minutes on local/model" in screen
    assert "cap of $3.00 (.pi/settings.json of" in screen


def test_a_batch_is_forecast_by_each_repositorys_settings_and_a_no_submits_nothing(user, model):
    user.models(local=model.provider(), dear=model.provider(cost=DEAR, id="large"))
    (user.agent / "settings.json").write_text('{"defaultProvider": "local", "defaultModel": "model"}')
    dear = repository(user, "dear", solverModel="dear/large")
    file = listed(user, dear, remote(user, "a"), remote(user, "b"))
    before = user.cluster.sql("SELECT count(*) FROM batches")

    code, screen = answered(user, "n\n", "bulk", "probe", "--max-usd", 3, file, "look around")

    assert (code, user.cluster.sql("SELECT count(*) FROM batches"), model.calls) == (3, before, [])
    assert "Forecast for 3 runs: about $7.35" in screen
    assert "on dear/large and local/model" in screen
    assert "without --repo-max-usd 8" in screen
    assert "The batch's cap of $3.00 (--max-usd) cannot cover" in screen

    dry = eventually(lambda: bulk(user, "probe", "--dry-run", file, "look around")["forecast"])
    assert ([group["runs"] for group in dry["groups"]], dry["usd"]) == ([1, 2], pytest.approx(7.35))
    assert (user.json("runs")["runs"], model.calls) == ([], [])
