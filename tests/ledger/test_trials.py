"""Trials against Postgres: their tallies, and several in one run."""

import pytest

from rsi_api.ledger.runs import steps
from rsi_core.errors import Refused
from rsi_core.runs.registry import RUN_KINDS
from rsi_core.trials import power
from tests.support.plans import ARRANGED, PINNED, probed
from tests.support.two_trials import TwoTrials
from tests.support.users import User
from tests.web.scenes import Reader, link


def submit(team, rollouts, kind="trial"):
    return team.submit(kind, **team.person().trial(rollouts))


def play(worker, outcome, at_most=None):
    """Take steps until none is ready, or until so many rollouts have ended. An error as `outcome` fails one."""
    played = []
    while len(played) != at_most and (claim := worker.claim()):
        step, pinned = claim.step.spec, PINNED.model_copy(update={"resolved": claim.run.resolved})
        if step.kind != "rollout":
            worker.finish(claim, pinned if step.kind == "snapshot" else ARRANGED)
            continue
        (worker.fail if isinstance(result := outcome(step), Refused) else worker.finish)(claim, result)
        played.append(step.label)
    return played


def test_each_of_a_runs_two_trials_is_recorded_and_shown(ledger, team, worker, model, tmp_path, monkeypatch):
    monkeypatch.setitem(RUN_KINDS, "two-trials", TwoTrials)
    run = submit(team, 24, "two-trials")

    def outcome(step):
        return probed(step.trial == "second" or step.side == "candidate")

    def verdicts():
        return [(trial["label"], trial["verdict"], trial["pairs"]) for trial in team.status(run)["trials"]]

    fewest = power.fewest_pairs()
    play(worker, outcome, at_most=4 * fewest + 4)
    assert [verdict for _, verdict, _ in verdicts()] == ["better", None]
    play(worker, outcome)

    status = team.status(run)
    assert verdicts() == [("first", "better", fewest), ("second", "inconclusive", 12)]
    assert (status["outcome"], status["rollouts"], status["trial"]) == (
        "probed",
        2 * fewest + 24,
        status["trials"][1],
    )
    assert [trial["earlier_trials"] for trial in status["trials"]] == [0, 1]
    assert ledger.sql("SELECT verdict FROM trials ORDER BY step_id") == [("better",), ("inconclusive",)]
    with User(ledger, model, tmp_path) as user:
        printed = user.run("status", run["run"], RSI_TOKEN=team.token()).out
    page = Reader(link(team.client())).get(f"runs/{run['run']}")
    assert (">finished</span>" in page.source, "probed" in page.text) == (True, False)
    for shown in (printed, page.text):
        places = [shown.find(words) for words in ("Trial first", "better", "Trial second")]
        assert -1 < places[0] < places[1] < places[2] < shown.rfind("inconclusive")


def test_a_decided_trial_runs_no_more_rollouts_while_another_goes_on(team, worker, monkeypatch):
    monkeypatch.setitem(RUN_KINDS, "two-trials", TwoTrials)
    run = submit(team, 24, "two-trials")

    def outcome(step):
        return probed(step.trial == "second" or step.side == "candidate")

    fewest = power.fewest_pairs()
    played = play(worker, outcome, at_most=4 * fewest + 4)
    for verb in ("stop", "resume"):
        team.client().post(f"/runs/{run['run']}/{verb}", {})
    played += play(worker, outcome)

    assert sum(label.startswith("first") for label in played) == 2 * fewest
    assert [trial["verdict"] for trial in team.status(run)["trials"]] == ["better", "inconclusive"]


def test_late_in_a_trial_a_completion_reads_as_few_steps_as_early_on(team, worker):
    submit(team, 60)

    def read_after(rollouts):
        play(worker, lambda _step: probed(True), at_most=rollouts)
        claim = worker.claim()
        with worker.database.transaction() as session:
            known, _ = steps.so_far(session, claim.run)
        worker.finish(claim, probed(True))
        return len(known)

    assert read_after(5) == read_after(39) == 6


@pytest.mark.parametrize("stopped", [False, True])
def test_a_resumed_trial_repeats_only_what_errored_and_counts_every_pair_once(team, worker, stopped):
    run = submit(team, 16)

    def flaky(step):
        return Refused("down") if 1 < step.pair < 5 else probed(step.pair != 1 or step.side == "candidate")

    before = play(worker, flaky, at_most=5 if stopped else None)
    team.client().post(f"/runs/{run['run']}/stop")
    assert team.status(run)["outcome"] == ("aborted" if stopped else "failed")
    team.client().post(f"/runs/{run['run']}/resume", {})
    after = play(worker, lambda _step: probed(True))

    repeated = (
        set() if stopped else {f"pair{n}r2-{side}" for n in (2, 3, 4) for side in ("base", "candidate")}
    )
    assert set(before) & set(after) == repeated
    trial = team.status(run)["trial"]
    assert (trial["verdict"], trial["pairs"], trial["difference"]) == ("inconclusive", 8, 1 / 8)
