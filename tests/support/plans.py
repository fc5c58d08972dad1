"""Driving a plan as the ledger does, without a database."""

from dataclasses import dataclass, field

from rsi_core.metering.cost import Cost
from rsi_core.runs.board import End
from rsi_core.runs.plan import plan
from rsi_core.runs.registry import RUN_KINDS, STEP_KINDS, read_submission
from rsi_core.runs.results import Results
from rsi_core.runs.steps import Arranged, Edited, Errored, Identified, MissionUse, Pinned, Probed
from rsi_core.settings.schema import Settings, resolve

SHA = "0" * 64
USE = MissionUse(size=0, budget=1, dropped=[])
ERROR = Errored(code="unavailable", message="down")
PINNED = Pinned(resolved=resolve([]), host="pi", solver="a/b", editor="a/b", commit=None)
ARRANGED = Arranged(seed=7, suite="", tasks={0: "a", 2: "b", 3: "c"}, left_out=["x"], surfaces=("", ""))
IDENTIFIED = Identified(suite="", harness="", tasks=["a", "b"])


def edited(differs=True):
    return Edited(differs=differs, notes="", retried=False, fallback=None, mission=USE, words=[])


def probed(passed, tokens=None):
    status = "passed" if passed else "failed"
    cost = tokens and Cost(usd=0, tokens=tokens)
    return Probed(status=status, cost=cost, turns=1, seconds=1, tool_calls=0, tool_errors=0, rework=0)


def body(kind, **fields):
    snapshot = None if RUN_KINDS[kind].traits.files == "surface" else SHA
    source = {
        "type": "checkout",
        "subdir": "",
        "snapshot": snapshot,
        "surface": SHA,
        "commit": None,
        "warnings": [],
    }
    return {"kind": kind, "task": "fix it", "project": "p", "origin": "p", "source": source} | fields


def submission(kind, **fields):
    return read_submission(body(kind, **fields))


@dataclass
class Played:
    end: End | None = None
    results: Results = field(default_factory=Results)
    tallies: dict = field(default_factory=dict)
    series: dict = field(default_factory=dict)
    # The names of the steps that each pass of the plan added, and how many results each pass was given.
    waves: list[list[str]] = field(default_factory=list)
    read: list[int] = field(default_factory=list)


def drive(asked, outcome, pick=None, width=None, **settings):
    """`outcome` gives a step's result. All open steps finish together, unless `pick` chooses one at a time."""
    played, known, untallied, settings = Played(), {}, {}, Settings(**settings)
    while True:
        board = plan(asked, settings, Results(untallied.values()), played.tallies, played.series, width)
        played.end, played.tallies, played.series = board.end, board.tallies, board.series
        played.read.append(len(untallied))
        for name in board.tallied:
            del untallied[name]
        if board.end:
            return played
        if new := {step.name: step for step in board.steps if step.name not in known}:
            assert all(type(step) is STEP_KINDS[step.kind].input for step in new.values())
            played.waves.append(list(new))
            known |= new
        waiting = [step for name, step in known.items() if name not in played.results]
        assert waiting, "The plan has neither a step to wait for nor an end."
        for step in [pick(waiting)] if pick else waiting:
            played.results.add(step, result := outcome(step))
            untallied[step.name] = step, result
