import random

import pytest

from rsi_core.runs import benefit
from rsi_core.runs.results import Results
from rsi_core.runs.steps import Chosen, EditorStep, Errored, Probed, ProbeStep
from tests.support.plans import PINNED, USE, drive, edited, submission

ERRORED = Errored(code="unavailable", message="The provider is away.")


def probe(status, errors=0, turns=10, rework=0, calls=9, changed=1):
    counts = {"tool_errors": errors, "turns": turns, "rework": rework, "tool_calls": calls}
    return Probed(status=status, seconds=1, changed_files=changed, **counts)


def passed(*counts, **more):
    return probe("passed", *counts, **more)


def unverified(*counts, **more):
    return probe("unverified", *counts, **more)


PASSED, FAILED = passed(), probe("failed")


def run(references, final0, unchanged=(), **others):
    results = Results(
        (ProbeStep(kind="probe", label=f"ref{i}", role="reference"), result)
        for i, result in enumerate(references)
    )
    for label, result in {"final0": final0, **others}.items():
        editor, role = ("compose", "final") if label.startswith("final") else ("propose", "proposal")
        results.add(EditorStep(kind=editor, label=label, role=role), edited(label not in unchanged))
        results.add(ProbeStep(kind="probe", label=label, role=role), result)
    return results


@pytest.mark.parametrize(
    ("results", "reason"),
    [
        (run([FAILED], PASSED), "the present harness failed in 1 of 1 probe"),
        (run([FAILED, ERRORED], PASSED, final1=FAILED), "failed in 1 of 1 probe"),
        (run([FAILED] * 3 + [PASSED], PASSED, final1=PASSED), "failed in 3 of 4 probes"),
        (run([FAILED], passed(9, 40)), "passed the verifier"),
        (run([passed(3)], PASSED), "tool errors fell from 3 to 0"),
        (run([unverified(rework=6)], unverified(rework=1)), "rework fell from 6 to 1"),
        (run([passed(0, 20), passed(0, 24)], PASSED), "turns fell from 20 to 10"),
        (run([passed(4)], PASSED, inv0=probe("failed", 30), dom0=passed(4)), "fell from 4 to 0"),
    ],
)
def test_what_is_a_sign_of_help(results, reason):
    found = benefit.assess(results, "final0")
    assert found["shown"]
    assert reason in found["text"]


@pytest.mark.parametrize(
    ("results", "reason"),
    [
        (run([FAILED], FAILED, inv0=FAILED, dom0=FAILED), "as the present harness did in 1 of 1 probe"),
        (run([probe("failed", 12, 40)], FAILED), "failed the verifier"),
        (run([FAILED], FAILED, inv0=PASSED, final1=PASSED), "failed the verifier"),
        (run([PASSED], FAILED), "every reference probe passed the verifier, and final0 did not"),
        (run([FAILED], ERRORED), "nothing was measured"),
        (run([PASSED, ERRORED], PASSED), "passed the verifier too"),
        (run([FAILED, PASSED], PASSED, final1=PASSED), "passed the verifier too"),
        (run([FAILED] * 3 + [PASSED], PASSED, final1=FAILED), "passed the verifier too"),
        (run([FAILED], PASSED, inv0=PASSED, unchanged=["inv0"]), "passed the verifier too"),
        (run([probe("failed", 9), PASSED], PASSED), "did not clearly lower"),
        (run([unverified()], unverified()), "no verifier is set"),
        (run([passed(2, 13)], PASSED), "did not clearly lower"),
        (run([passed(0, 200)], passed(0, 150)), "did not clearly lower"),
        (run([passed(9), passed(1)], PASSED), "did not clearly lower"),
        (run([passed(4)], PASSED, inv0=passed(9)), "did not clearly lower"),
        (run([passed(6)], PASSED, inv0=passed(3), dom0=passed(2)), "did not clearly lower"),
        (run([passed(5), passed(12)], PASSED), "did not clearly lower"),
        (run([passed(5)], passed(0, 30)), "turns rose from 10 to 30"),
        (run([unverified(5)], unverified(0, 1, calls=0)), "did no work"),
        (run([unverified(5)], unverified(0, 2, changed=0)), "did no work"),
    ],
)
def test_what_is_no_sign_of_help(results, reason):
    found = benefit.assess(results, "final0")
    assert (found["shown"], found["text"].partition(":")[0]) == (False, "No sign that this helps")
    assert reason in found["text"]


def test_a_trial_that_decides_outweighs_the_probes():
    helped, alike = run([FAILED], PASSED), run([FAILED], FAILED)
    shown = {
        verdict: [benefit.assess(results, "final0", verdict)["shown"] for results in (helped, alike)]
        for verdict in ("better", "worse", "inconclusive")
    }
    assert shown == {"better": [True, True], "worse": [False, False], "inconclusive": [True, False]}


def test_a_candidate_from_sessions_is_judged_only_by_a_trial():
    assert benefit.assess(Results(), "skill0") is None
    assert not benefit.assess(Results(), "skill0", "worse")["shown"]


def test_a_probe_is_a_reference_by_its_role_and_not_by_its_label():
    results = run([FAILED], PASSED)
    results.add(ProbeStep(kind="probe", label="refactor0"), PASSED)
    assert "failed in 1 of 1 probe" in benefit.assess(results, "final0")["text"]


def test_probes_that_the_first_release_stored_are_judged_too():
    stored = {"type": "probed", "status": "passed", "turns": 5, "seconds": 1, "tool_calls": 4, "rework": 0}
    before, after = (Probed.model_validate(stored | {"tool_errors": errors}) for errors in (4, 0))
    assert benefit.assess(run([before], after), "final0")["shown"]


def test_noise_alone_is_seldom_taken_for_a_sign():
    """Every probe is drawn alike: 5 to 30 turns, of which one in seven errs and one in twenty is rework."""
    dice = random.Random(0)

    def drawn():
        turns = dice.randint(5, 30)
        errors, rework = (sum(dice.random() < rate for _ in range(turns)) for rate in (1 / 7, 1 / 20))
        return passed(errors, turns, rework)

    runs = [run([drawn()], drawn(), inv0=drawn(), dom0=drawn()) for _ in range(1000)]
    share = sum(benefit.assess(results, "final0")["shown"] for results in runs) / len(runs)
    assert 0 < share < 0.12


def ending(passing, fake=None, **settings):
    """How a loop ends in which these probes pass, and any judge picks final1."""
    judged = Chosen(label="final1", seed=0, ids={}, retried=False, mission=USE)
    fixed = {"snapshot": PINNED, "propose": edited(), "compose": edited(), "select": judged}

    def outcome(step):
        return fixed.get(step.kind, PASSED if step.label in passing else FAILED)

    return drive(submission("loop", fake=fake), outcome, **settings).end


@pytest.mark.parametrize("mode", ["parallel", "sequential"])
def test_a_run_is_held_by_what_its_selected_final_showed_against_the_references(mode):
    assert ending({"final0"}, k=2, mode=mode).hold == benefit.NO_SIGN
    assert ending({"final0", "final1"}, k=2, mode=mode).hold is None


def test_a_fake_run_needs_no_sign():
    assert (ending(set()).hold, ending(set(), fake="valid").hold) == (benefit.NO_SIGN, None)
