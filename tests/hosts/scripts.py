"""What the contract test has to know of each host: how a scripted model uses its tools, and what it then reports."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from rsi_cli.demo.messages import Call, Reply, Request
from rsi_cli.demo.script import respond
from rsi_cli.demo.solver import BUG, FIX
from tests.support.scripts import mission

REBUILD = "python3 scripts/build_prices.py"
SKILL = "finish-a-change"


@dataclass(frozen=True)
class HostScript:
    # Takes a skill's name and the path of its file.
    load_skill: Callable[[str, str], Call]
    editor_tools: set[str]
    # A script for the demo's loop. Its solver rebuilds the prices only if the harness says so.
    learner: Callable[[Request], Reply]
    # How the probes of that loop end.
    statuses: dict[str, str]
    # Files that the host loads although they are no part of its harness.
    also_loads: dict[str, str] = field(default_factory=dict)


def in_turn(request, calls):
    return Reply(calls=[calls[done]]) if (done := len(request.turns)) < len(calls) else Reply("Done.")


def _patch(listing):
    """omp's `edit` takes a patch, which quotes the tag and the line numbers that `read` has shown."""
    tag = listing.partition("\n")[0]
    number, line = re.search(rf"^(\d+):(.*{BUG})", listing, re.M).groups()
    return Call("edit", {"input": f"{tag}\nPUT {number}.={number}:\n+{line.replace(BUG, FIX)}"})


def _omp_learner(request):
    """Only the composer proposes a change. The solver heeds the skill in it."""
    if mission(request) in ("propose INV", "propose DOM"):
        return Reply("<edits></edits>")
    if mission(request):
        return respond(request)
    if not request.turns:
        return Reply(calls=[Call("read", {"path": "shipping.py"})])
    calls = [None, _patch(request.turns[0].result)]
    if "Use before you finish" in request.system:
        calls += [Call("read", {"path": f"skill://{SKILL}"}), Call("bash", {"command": REBUILD})]
    return in_turn(request, calls)


SCRIPTS = {
    "pi": HostScript(
        load_skill=lambda name, path: Call("read", {"path": path}),
        editor_tools={"read", "grep", "find", "ls"},
        learner=respond,
        statuses={"ref0": "failed", "inv0": "passed", "dom0": "passed", "final0": "passed"},
    ),
    "omp": HostScript(
        load_skill=lambda name, path: Call("read", {"path": f"skill://{name}"}),
        editor_tools={"read", "grep", "glob"},
        learner=_omp_learner,
        statuses={"ref0": "failed", "inv0": "failed", "dom0": "failed", "final0": "passed"},
        also_loads={
            ".claude/skills/other/SKILL.md": "---\ndescription: {mark}\n---\n\nDo it.\n",
            ".cursor/rules/other.mdc": "---\nalwaysApply: true\n---\n{mark}\n",
        },
    ),
}
