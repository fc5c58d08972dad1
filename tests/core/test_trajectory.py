"""The core goes by the kind of a tool, whatever a host calls it and its arguments."""

import json
from datetime import UTC, datetime

from rsi_core.evidence import digest, friction
from rsi_core.evidence.sessions import drafts, ranking, remedies
from rsi_core.evidence.sessions.entries import Entry
from rsi_core.evidence.sessions.excerpts import Excerpts
from rsi_core.evidence.sessions.records import Findings
from rsi_core.evidence.sessions.tracker import Tracker
from rsi_core.harness.surface import Surface
from rsi_core.trajectory import ToolCall, ToolResult, Trajectory
from rsi_hosts.pi.layout import LAYOUT

NO_PYTEST = "bash: pytest: command not found"
STALE = ToolResult("", "String not found.", failed=True, edit_problem="old text does not match")


def shell(command, output=""):
    return ToolCall("", "Terminal", "shell", {"cmd": command}, command=command), ToolResult("", output)


def on_file(tool, kind, result=None):
    return ToolCall("", tool, kind, {"file": "a.py"}, paths=["a.py"]), result or ToolResult("", "Done.")


def findings(*steps):
    """Two sessions that each take the steps."""
    sessions = []
    for name in "ab":
        tracker = Tracker(name, LAYOUT.host, datetime(2026, 1, 1, tzinfo=UTC))
        for call, result in steps:
            tracker.follow(Entry(None, None, role="agent", parts=[call]), Excerpts("/work"))
            tracker.follow(Entry(None, None, role="tool", parts=[result]), Excerpts("/work"))
        sessions.append(tracker.own())
    return ranking.findings(sessions)


def test_a_probe_is_digested_under_the_hosts_own_tool_names():
    trajectory = Trajectory()
    loaded = ToolCall("", "Skill", skills=["prices"]), ToolResult("", "")
    for call, result in (shell("pytest | tail", NO_PYTEST), on_file("Edit", "edit"), loaded):
        trajectory.add_call(call)
        trajectory.add_result(result)
    assert [one.error for one in friction.of(trajectory.actions)] == ["Terminal: no such program: pytest"]
    assert digest.rework(trajectory.actions) == ["a.py was edited without being read first"]
    assert digest.skills_loaded(trajectory.actions) == ["prices"]


def test_remedies_are_drafted_under_the_hosts_own_tool_names():
    edits = on_file("Edit", "edit", STALE), on_file("View", "read"), on_file("Edit", "edit")
    found = findings(*edits, shell("pytest | tail", NO_PYTEST), shell("uv run pytest"))
    advice = sorted(draft.lesson.text for draft in drafts.drafts(found, Surface(layout=LAYOUT)))
    assert advice == [
        "Before an `Edit`, read the lines you will change and copy the old text from that output.",
        "Run `uv run pytest` in place of `pytest`, which is not installed here.",
    ]


def test_findings_from_the_first_release_keep_their_remedies():
    def trouble(kind, key, tool, call, fix):
        about = {"kind": kind, "key": key, "tool": tool}
        example = about | {"session": "s", "at": "2026-01-01T00:00:00Z", "call": call, "said": "", "fix": fix}
        return {
            "aim": about | {"title": key, "sessions": ["s"], "rate": 1},
            "times": 2,
            "examples": [example],
        }

    troubles = [
        trouble("error", "bash: no such program: pytest", "bash", "pytest", "uv run pytest"),
        trouble("error", "edit: old text is not unique", "edit", 'a.py {"oldText": "x"}', "a.py"),
        trouble("size", "size: read", "read", 'big.json {"offset": 1}', "head -c 99 big.json"),
    ]
    sent = json.dumps({"sessions": 1, "tool_results": 6, "tool_errors": 3, "troubles": troubles})
    found = [remedies.best(each) for each in Findings.model_validate_json(sent).troubles]
    assert [remedy.kind for _, remedy in found] == ["program", "edit", "parts"]
