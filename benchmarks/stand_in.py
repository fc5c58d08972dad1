"""A real worker whose steps have stand-in bodies, so that what is measured is all that surrounds them.

The first argument is the seconds that each body sleeps, or `workspace` for probes that only make one. Each body
appends its start and end to the file `bodies`.
"""

import runpy
import sys
import time
from collections.abc import Callable

from rsi_core.harness.surface import File
from rsi_core.runs.steps import Arranged, Chosen, Edited, MissionUse, Pinned, Probed, Result
from rsi_worker.process import processes
from rsi_worker.runtime.job import Job
from rsi_worker.steps import BY_KIND
from rsi_worker.workspaces.workspace import Workspace

_MISSION = MissionUse(size=0, budget=1, dropped=[])
_EDITED = Edited(differs=True, notes="", retried=False, fallback=None, mission=_MISSION, words=[])
_PASSED = Probed(status="passed", turns=1, seconds=0, tool_calls=0, tool_errors=0, rework=0)
_RESULTS: dict[str, Result] = {
    "probe": _PASSED,
    "rollout": _PASSED,
    "arrange": Arranged(
        seed=0, suite="", tasks={n: f"t{n}" for n in range(20)}, left_out=[], surfaces=("", "")
    ),
    "select": Chosen(label="final0", seed=0, ids={}, retried=False, mission=_MISSION),
}


def _make_workspace(job: Job) -> None:
    """With a candidate's surface, and up to the end of a first program in it, so that the mount counts."""
    if job.step.kind == "probe":
        surface = job.base.model_copy(update={"files": {"AGENTS.md": File(data=job.step.label.encode())}})
        box = Workspace(job, job.settings, job.base, surface).box
        processes.run(box.program(["true"]), job.lease, 60, print)


def main(body: str, *command: str) -> None:
    work: Callable[[Job], None] = (
        _make_workspace if body == "workspace" else lambda _: time.sleep(float(body))
    )
    with open("bodies", "a", buffering=1) as log:

        def step(job: Job) -> Result:
            started = time.time()
            work(job)
            log.write(f"{job.step.kind} {started} {time.time()}\n")
            if job.step.kind == "snapshot":
                return Pinned(
                    resolved=job.run.resolved,
                    host=job.run.host,
                    solver="fake/agent",
                    editor="fake/agent",
                    commit=None,
                )
            if job.step.kind == "rollout":
                # A real one reads the run's results too, to learn its model.
                assert job.pinned.solver
            return _RESULTS.get(job.step.kind, _EDITED)

        BY_KIND.update(dict.fromkeys(BY_KIND, step))
        sys.argv = ["worker", *command[command.index("worker") + 1 :]]
        runpy.run_module("rsi_worker", run_name="__main__")


main(*sys.argv[1:])
