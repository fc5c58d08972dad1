"""Reading recorded sessions, against a bare `json.loads` of each line."""

import json
import os
import random
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from statistics import median
from unittest.mock import patch

from benchmarks import rig
from rsi_cli.sessions import progress
from rsi_cli.sessions.reading import read
from tests.sessions.claude_files import ClaudeSession
from tests.support.recording import Written
from tests.support.rollouts import Rollout

MB = 1_000_000
_CODE = "".join(f'\tconst price{n} = band("{n} g").cents * {n}; // in cents\n' for n in range(400))
_TOKENS = {"input": 1641, "output": 82, "cacheRead": 90211, "cacheWrite": 412}
_REPLY = {
    "api": "openai-completions",
    "provider": "local",
    "model": "model",
    "usage": _TOKENS | {"cost": {name: tokens * 3e-6 for name, tokens in _TOKENS.items()}},
}


def measure(rounds: int) -> bool:
    with rig.scratch() as folder:
        os.environ |= {"RSI_HOME": str(folder / "state"), "PI_CODING_AGENT_DIR": str(folder / "agent")}
        try:
            met = [*_speed(folder, rounds, 100, MB), _memory(folder), _memory_on_other_hosts(folder)]
            os.environ["PI_CODING_AGENT_DIR"] = str(folder / "short")
            # The second pass is only shown here. It costs the same for each file, however short the first pass is.
            first_pass, _ = _speed(folder, rounds, 1_600, 8_000)
            return all([*met, first_pass])
        finally:
            del os.environ["RSI_HOME"], os.environ["PI_CODING_AGENT_DIR"]


def _speed(folder: Path, rounds: int, sessions: int, size: int) -> tuple[bool, bool]:
    project = folder.resolve() / f"{sessions}-sessions"
    paths = [_session(project, size, seed) for seed in range(sessions)]

    def bare() -> None:
        for path in paths:
            with open(path, "rb") as file:
                for line in file:
                    json.loads(line)

    def one_round() -> list[float]:
        progress.place(project, "pi").unlink(missing_ok=True)
        return [_seconds(work) for work in (bare, lambda: read(project, "pi"), lambda: read(project, "pi"))]

    baseline, first, second = map(median, zip(*(one_round() for _ in range(rounds)), strict=True))
    tallies = [tally for session in read(project, "pi") for tally in session.tools.values()]
    results, errors = sum(tally.results for tally in tallies), sum(tally.errors for tally in tallies)
    what = f"{sessions:,} sessions of {sum(path.stat().st_size for path in paths) / sessions / 1000:,.0f} KB"
    print(f"{what}: {results:,} tool results, {errors:,} errors, {_peak(project):.1f} MB of memory")
    return (
        rig.compare("the first pass", first, baseline, "s", at_most=2),
        rig.compare("a second with nothing new", second, first, "s", at_most=0.05),
    )


def _memory(folder: Path) -> bool:
    peaks = []
    for size in (100, 10):
        _session(project := folder.resolve() / str(size), size * MB, seed=0)
        peaks.append(_peak(project))
    return rig.compare("memory for a session of 100 MB and for one of 10", *peaks, "MB", at_most=1.5)


def _memory_on_other_hosts(folder: Path) -> bool:
    """Claude Code's figure has no target: it grows with the session, since each message's id is kept."""
    peaks: dict[str, list[float]] = {"claude": [], "codex": []}
    for size in (100, 10):
        home = folder.resolve() / f"home-{size}"
        agents = {"CLAUDE_CONFIG_DIR": str(home / ".claude"), "CODEX_HOME": str(home / ".codex")}
        for host, session in ("claude", ClaudeSession(home, home)), ("codex", Rollout(home / ".codex", home)):
            _fill(session, size * MB)
            with patch.dict(os.environ, agents):
                peaks[host].append(_peak(home, host))
    print("Claude Code: {:.2f} MB of memory for a session of 100 MB, {:.2f} for 10".format(*peaks["claude"]))
    return rig.compare("Codex: memory for 100 MB and for 10", *peaks["codex"], "MB", at_most=1.5)


def _fill(session: ClaudeSession | Rollout, size: int) -> None:
    """Four commands a prompt, each of which prints 1.5 KB."""

    def turn() -> None:
        session.user("Now round the prices of the next band too.")
        for band in range(4):
            session.bash(f"sed -n 1,20p src/band{band}.ts", _CODE[:1_500])
        session.says("I have changed the band, and the checks pass.")

    turn()
    for _ in range(size // session.save().stat().st_size):
        turn()
    session.save()


def _seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def _peak(project: Path, host: str = "pi") -> float:
    progress.place(project, host).unlink(missing_ok=True)
    tracemalloc.start()
    assert read(project, host)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / MB


def _session(project: Path, size: int, seed: int) -> Path:
    """Lines of about 1 KB, four tool calls a prompt, and one error in twenty results."""
    chance = random.Random(seed)
    session = Written(Path(os.environ["PI_CODING_AGENT_DIR"]), project)
    while session.save().stat().st_size < size:
        objects = chance.random() < 0.1
        session.user("No, never use `sed` here." if objects else "Now round the prices of the next band too.")
        for _ in range(4):
            _call(session, chance)
        session.says("I have changed the band, and the checks pass. " * 6)
        for entry in session.entries[-10:]:
            entry["message"] |= _REPLY if entry["message"]["role"] == "assistant" else {}
    return session.path


def _call(session: Written, chance: random.Random) -> None:
    path, roll = f"{session.cwd}/src/band{chance.randrange(50)}.ts", chance.random()
    edit = {"path": path, "oldText": _CODE[:400], "newText": _CODE[50:550]}
    if roll < 0.02:
        session.fails(f"grep -n cents {path}")
    elif roll < 0.03:
        session.fails("npm run check", f"{_CODE[:2_000]}{path}(3,1): error TS2739: Type is missing", code=2)
    elif roll < 0.04:
        session.fails("make prices", "make: *** No rule to make target 'prices'.  Stop.", code=2)
    elif roll < 0.05:
        session.call("edit", edit, f"Could not find the exact text in {path}.", error=True)
    elif roll < 0.4:
        session.call("edit", edit, f"Successfully replaced text in {path}.")
    elif roll < 0.85:
        session.bash(f"sed -n 1,20p {path}", _CODE[: chance.randrange(1_500)])
    else:
        session.call("read", {"path": path}, _CODE[: chance.randrange(8_000)])
