"""What is new, worse and fixed from one batch to another."""

import random
from math import comb

import pytest

from rsi_core.comparison import wording
from rsi_core.comparison.chance import Share, Stratum, chances
from rsi_core.comparison.changes import Evidence, Finding, Identity, Probe, between

PASS, FAIL = Probe(True, frozenset()), Probe(False, frozenset())


def met(*errors):
    return Probe(None, frozenset(errors))


def compare(before, after):
    """Each side lists its repositories: the probes of their one task, or else the fields of their evidence."""

    def batch(repositories):
        fields = (each if isinstance(each, dict) else {"probes": {"": each}} for each in repositories)
        return {Identity(f"r{n}", None, ""): Evidence(f"r{n}", **each) for n, each in enumerate(fields)}

    return between("b1", batch(before), "b2", batch(after))


def rows(changes, heading):
    return [wording.row(change) for change in changes[heading]]


def test_a_run_that_counts_only_its_passes_has_no_pass_rate_to_compare():
    lenient = {"judge": "make test", "has_pass_rate": False, "probes": {"": [PASS] * 20 + [met()] * 60}}
    strict = {"judge": "make test", "probes": {"": [PASS] * 20 + [FAIL] * 60}}
    mended, broken = compare([lenient], [strict]), compare([strict], [lenient])
    assert (mended["is_worse"], broken["is_worse"], broken["fixed"]) == (False, False, [])
    assert "fails before any change" in broken["new"][0]["what"]


def test_the_test_is_fishers_for_one_task_and_the_sign_test_for_single_probes():
    assert chances([Stratum(Share(4, 4), Share(0, 4))]) == pytest.approx((1, 1 / 70))
    # The larger count takes the normal approximation.
    for fell, rose, tolerance in ((9, 1, 1e-9), (230, 170, 0.03)):
        strata = [Stratum(Share(1, 1), Share(0, 1))] * fell + [Stratum(Share(0, 1), Share(1, 1))] * rose
        exact = sum(comb(fell + rose, n) for n in range(rose + 1)) / 2 ** (fell + rose)
        assert chances(strata).fall == pytest.approx(exact, rel=tolerance)


@pytest.mark.parametrize(("repositories", "probes"), [(1, 30), (30, 1), (10, 8)])
def test_noise_is_called_worse_in_at_most_one_comparison_in_twenty(repositories, probes):
    chance = random.Random(1)

    def batch(rates):
        def probe(rate):
            return Probe(chance.random() < rate, frozenset(error for error in "abc" if chance.random() < 0.3))

        return [[probe(rate) for _ in range(probes)] for rate in rates]

    fleets = ([chance.uniform(0.2, 0.9) for _ in range(repositories)] for _ in range(200))
    assert sum(compare(batch(rates), batch(rates))["is_worse"] for rates in fleets) <= 10


def test_one_probe_that_turns_is_unclear_and_a_fleet_or_a_suite_that_turns_is_worse():
    one = compare([[PASS]] * 8, [[FAIL], *[[PASS]] * 7])
    assert (one["is_worse"], [row[1] for row in rows(one, "unclear")]) == (False, ["all", "r0"])

    fleet = compare([[PASS]] * 6, [[FAIL]] * 6)
    assert rows(fleet, "worse") == [("pass rate", "all", "0 of 6 passed, and before 6 of 6")]
    assert (fleet["is_worse"], compare([[PASS]] * 5, [[FAIL]] * 5)["is_worse"]) == (True, False)

    good, bad = ({"probes": {f"t{n}": [probe] for n in range(10)}} for probe in (PASS, FAIL))
    swapped = compare([good, bad, good], [bad, good, good])
    assert [[row[1] for row in rows(swapped, each)] for each in ("worse", "fixed")] == [["r0"], ["r1"]]


def test_friction_is_worse_only_beyond_chance_and_new_at_first_sight():
    before = [[met("gone", "same")]] * 11 + [[met("gone", "same", "spreading", "once")]]
    after = [[met("everywhere", "same", "spreading")]] * 11 + [
        [met("everywhere", "same", "spreading", "rare")]
    ]
    changes = compare(before, after)
    found = {
        each: [change["what"] for change in changes[each]] for each in ("new", "worse", "fixed", "unclear")
    }
    assert found == {
        "new": ["everywhere", "rare"],
        "worse": ["spreading"],
        "fixed": ["gone"],
        "unclear": ["once"],
    }
    assert [change["what"] for change in wording.regressions(changes)] == ["spreading", "everywhere"]
    assert rows(changes, "new")[1] == (
        "friction",
        "r11",
        "rare (in 1 of 12 probes, and before in 0 of 12; that may be chance)",
    )
    assert not compare([[met()]], [[met("rare")]])["is_worse"]


def test_a_finding_that_only_moves_is_neither_new_nor_fixed():
    def findings(line, name):
        repeated = Finding("AGENTS.md", line, "duplicate", f"It repeats text from line {line - 1}.")
        return {
            "findings": [repeated, Finding("AGENTS.md", line, "missing-path", f"`{name}` does not exist.")]
        }

    changes = compare([findings(3, "step 1")], [findings(9, "step 2")])
    assert rows(changes, "new") == [("finding", "r0", "AGENTS.md:9: `step 2` does not exist.")]
    assert rows(changes, "fixed") == [("finding", "r0", "AGENTS.md:3: `step 1` does not exist.")]
    assert changes["is_worse"]


def test_errors_other_checks_and_searches_that_prove_nothing_make_nothing_worse_or_fixed():
    flagged = {"findings": [Finding("AGENTS.md", 1, "cut", "It is cut.")]}
    before = [flagged, {"void": "errored"}, [PASS] * 20, {"gain": "better"}, {}]
    after = [
        {"void": "errored"},
        flagged,
        {"probes": {"": [FAIL] * 20}, "judge": "false"},
        {},
        {"gain": "cheaper"},
        flagged,
    ]
    changes = compare(before, after)
    assert [each["repo"] for each in changes["uncompared"]] == ["r0", "r1", "r2", "r5"]
    assert rows(changes, "new") == [("result", "r4", "a search has found a harness that is cheaper")]
    assert wording.verdict(changes) == (
        "Batch b2 is not shown to be worse than b1: 1 new, 0 worse, 0 fixed (2 of 6 repositories compared)."
    )
