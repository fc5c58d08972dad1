"""What the sandbox and the gateway add to a five-turn probe whose model takes a second a call."""

import subprocess
import time
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from statistics import median

from benchmarks import rig
from rsi_cli.demo.messages import Call, Reply, Request
from rsi_cli.demo.server import ModelServer
from rsi_core.settings.schema import TOOLS
from tests.support.users import Cluster, User

TURNS, CALL_SECONDS, TARGET = 5, 1, 1.10
TASK = "List the files."
BARE_PI = ["pi", "--mode", "json", "--offline", "--no-mcp", "--no-session", "--approve"]
BARE_PI += ["--model", "local/model", "--tools", ",".join(TOOLS)]
# When the probe's step was claimed, and when its result was recorded. The database shares this machine's clock.
_STEP = """
    SELECT extract(epoch FROM a.started_at)::float, extract(epoch FROM a.seen_at)::float
    FROM attempts a JOIN steps s ON s.id = a.step_id
    WHERE s.kind = 'probe' AND a.ending = 'done' ORDER BY a.id DESC LIMIT 1
"""


@dataclass(frozen=True)
class Sample:
    """Seconds. The last three leave out the model's own."""

    # The agent's session, and the step around it.
    session: float
    whole: float
    before_calls: float
    between_calls: float
    after_calls: float

    @classmethod
    def of(cls, session: float, start: float, end: float, calls: Sequence[float]) -> "Sample":
        if len(calls) != TURNS:
            raise RuntimeError(f"The agent made {len(calls)} calls, not {TURNS}.")
        between = calls[-1] - calls[0] - (TURNS - 1) * CALL_SECONDS
        return cls(session, end - start, calls[0] - start, between, end - calls[-1] - CALL_SECONDS)


def script(request: Request) -> Reply:
    if len(request.turns) < TURNS - 1:
        return Reply(calls=[Call("bash", {"command": "ls"})], delay=CALL_SECONDS)
    return Reply("Done.", delay=CALL_SECONDS)


def measure(rounds: int) -> bool:
    calls: list[float] = []
    bare: list[Sample] = []
    probes: list[Sample] = []

    def timed(request: Request) -> Reply:
        calls.append(time.time())
        return script(request)

    with (
        rig.scratch() as folder,
        ModelServer(timed) as model,
        Cluster(folder, rig.search_path()) as cluster,
        User(cluster, model, folder / "user") as user,
    ):
        # Bare pi runs no verifier either.
        user.settings(verifier="")
        for number in range(rounds + 1):
            cases = [(bare, _bare), (probes, _probe)]
            for samples, case in reversed(cases) if number % 2 else cases:
                calls.clear()
                sample = Sample.of(*case(user), calls)
                # The first round warms the caches.
                if number:
                    samples.append(sample)

    alone = median(sample.session for sample in bare)
    print(f"probe-overhead: seconds, as medians of {rounds} rounds")
    print(f"{'':12}{'session':>9}{'whole':>9}{'before':>9}{'between':>9}{'after':>9}   range of sessions")
    print(f"{'bare pi':12}{_row(bare)}\n{'probe':12}{_row(probes)}")
    print(f"with the workspace too: {median(sample.whole for sample in probes) / alone:.3f}x")
    return rig.compare(
        "in sandbox and gateway", median(s.session for s in probes), alone, "s", at_most=TARGET
    )


def _bare(user: User) -> tuple[float, float, float]:
    """pi with a probe's options, and with a warm compile cache as a probe has."""
    env = user.env | {"NODE_COMPILE_CACHE": str(user.folder / "compile-cache")}
    start = time.time()
    subprocess.run(
        BARE_PI, input=f"Task:\n{TASK}".encode(), cwd=user.project, env=env, capture_output=True, check=True
    )
    end = time.time()
    return end - start, start, end


def _probe(user: User) -> tuple[float, float, float]:
    run = user.json("probe", TASK)
    if any("sandbox" in note or "gateway" in note for note in run["notes"]):
        raise RuntimeError(f"The probe lacked what is to be measured: {run['notes']}")
    ((start, end),) = user.cluster.sql(_STEP)
    return run["probes"][0]["seconds"], start, end


def _row(samples: Sequence[Sample]) -> str:
    columns = list(zip(*map(astuple, samples), strict=True))
    medians = "".join(f"{median(column):9.2f}" for column in columns)
    return f"{medians}   {min(columns[0]):.2f} to {max(columns[0]):.2f}"
