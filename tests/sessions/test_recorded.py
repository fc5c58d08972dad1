"""Files that pi 1.10.0 and oh-my-pi 18.2.3 wrote. record.py says what happened in each."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

import rsi_hosts
from rsi_core.evidence.sessions import drafts, ranking
from rsi_core.harness.surface import Surface
from tests.support.recording import RIGHT, WRONG, record_trouble, write_trouble
from tests.support.users import User

RECORDED = Path(__file__).with_name("recorded")
SCRIPT = f"Run `{RIGHT}`, not `{WRONG}`."
BOTH = [
    ("recurring", 2, {"skill": SCRIPT}),
    ("correction", 1, {"rules": "Never edit PRICES.md by hand. Run `python3 scripts/build_prices.py`."}),
    ("size", 1, {}),
    ("ordinary", 1, {}),
    ("tree", 2, {"skill": SCRIPT}),
]


def failed_by_result(folder):
    """A count that shares nothing with the reader. A copy of a result has the same id and time."""
    entries = [
        json.loads(line) for path in folder.rglob("*.jsonl") for line in path.read_bytes().splitlines()
    ]
    return {
        (entry["id"], entry["message"]["timestamp"]): entry["message"]["isError"]
        for entry in entries
        if entry["type"] == "message" and entry["message"]["role"] == "toolResult"
    }


def studied(laptop, host, scene):
    shutil.copytree(RECORDED / host / scene, laptop.agent(host) / "sessions/recorded")
    laptop.project = Path("/work/parcels")
    return ranking.findings(laptop.read(host))


@pytest.mark.parametrize(
    ("host", "scene", "sessions", "expected"),
    [*((host, *case) for host in ("pi", "omp") for case in BOTH), ("omp", "subagent", 1, {"skill": SCRIPT})],
)
def test_a_recording_gives_the_true_counts_and_the_expected_candidates(
    laptop, host, scene, sessions, expected
):
    found, failed = studied(laptop, host, scene), failed_by_result(RECORDED / host / scene)
    assert (found.sessions, found.tool_results, found.tool_errors) == (
        sessions,
        len(failed),
        sum(failed.values()),
    )
    assert bool(found.troubles) == (scene != "ordinary")
    offered = drafts.drafts(found, Surface(layout=rsi_hosts.layout_of(host)))
    assert [draft.component for draft in offered] == list(expected)
    assert all(draft.lesson.text.startswith(expected[draft.component]) for draft in offered)


@pytest.mark.parametrize(
    ("host", "skill"), [("pi", "edit-old-text-does-not-match"), ("omp", "edit-file-tag-is-stale")]
)
def test_failed_edits_in_a_long_turn_give_each_hosts_own_advice(laptop, host, skill):
    found = studied(laptop, host, "overlong")
    assert found.troubles[0].examples[0].between == "read shipping.py"
    offered = [
        (draft.title, draft.component)
        for draft in drafts.drafts(found, Surface(layout=rsi_hosts.layout_of(host)))
    ]
    assert offered == [(skill, "skill")]
    assert found.troubles[1].aim.kind == "overlong"


def test_the_installed_pi_writes_what_the_other_tests_write_for_it(agent_path, model, tmp_path, laptop):
    laptop.project.rmdir()
    user = User(SimpleNamespace(env={"PATH": agent_path}), model, tmp_path)
    record_trouble(user, 1)
    write_trouble(user, 1)
    (trouble,) = ranking.findings(laptop.read()).troubles
    assert (trouble.spread, {one.fix for one in trouble.examples}) == (2, {RIGHT})
