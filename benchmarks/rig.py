"""What the benchmarks share: a cluster, repositories, and the way in which a result is printed."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from rsi_cli import tools
from tests.support.shared import Service, Shared
from tests.support.users import GIT_IDENTITY


def search_path() -> str:
    return os.pathsep.join(map(str, [*tools.host_bin("pi"), "/usr/local/bin", "/usr/bin", "/bin"]))


def registry_variables() -> dict[str, str]:
    """What a `setup` needs of this shell to reach the registries."""
    names = r"(?i)(PIP|UV|NPM)_\w+|GOPROXY|\w+_proxy|SSL_CERT_\w+|NODE_EXTRA_CA_CERTS|\w+_CA_BUNDLE"
    return {name: value for name, value in os.environ.items() if re.fullmatch(names, name)}


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="rsi-") as name:
        yield Path(name)


@contextmanager
def shared_cluster() -> Iterator[Shared]:
    """Unlike the tests' own, its Postgres waits for the disk."""
    with scratch() as folder:
        cluster = Shared(folder, search_path(), RSI_REQUESTS_PER_SECOND="100000")
        cluster.fsync = "on"
        with cluster:
            yield cluster


def stand_in_worker(cluster: Shared, body: str, slots: int) -> Service:
    """The real worker, with each step's body replaced as `stand_in.py` describes."""
    prefix = [sys.executable, Path(__file__).with_name("stand_in.py"), body]
    return cluster.worker(slots=slots, prefix=prefix, PYTHONPATH=str(Path(__file__).parents[1])).ready()


def cpu(**services: Service) -> dict[str, float]:
    """The milliseconds that each has used so far, with its children."""
    used = dict.fromkeys(services, 0.0)
    for name, service in services.items():
        for process in service.family():
            with suppress(psutil.NoSuchProcess):
                used[name] += 1000 * sum(process.cpu_times()[:4])
    return used


def print_shares(what: str, before: Mapping[str, float], after: Mapping[str, float], count: float) -> None:
    shares = (f"{name} {(value - before.get(name, 0)) / count:.2f}" for name, value in after.items())
    print(f"{what}: {', '.join(shares)}", flush=True)


def git(folder: Path, *args: object) -> None:
    env = {"PATH": search_path(), "HOME": os.devnull, **GIT_IDENTITY}
    subprocess.run(["git", *map(str, args)], cwd=folder, env=env, check=True, capture_output=True)


def repository(folder: Path, files: Mapping[str, str]) -> Path:
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
        (folder / path).chmod(0o755 if text.startswith("#!") else 0o644)
    for command in (["init", "--template="], ["add", "."], ["-c", "gc.auto=0", "commit", "--message=Begin"]):
        git(folder, *command)
    return folder


def remotes(folder: Path, count: int, rules: str = "# Rules\n") -> list[Path]:
    """Bare repositories of twenty files. No two are alike, so none gains from another's snapshot."""
    made = []
    for number in range(count):
        files = {"AGENTS.md": rules.format(number=number)} | {
            f"src/{n}.py": f"VALUE = {number}, {n}\n" * 50 for n in range(19)
        }
        git(repository(work := folder / str(number), files), "config", "core.bare", "true")
        made.append((work / ".git").rename(folder / f"{number}.git"))
    return made


def compare(
    what: str, ours: float, baseline: float, unit: str, *, at_most: float = 0, at_least: float = 0
) -> bool:
    ratio = ours / baseline
    met = ratio <= at_most if at_most else ratio >= at_least
    target = f"at most {at_most}" if at_most else f"at least {at_least}"
    figures = f"{ours:.4g} {unit} against {baseline:.4g} {unit}"
    print(f"{what}: {figures}, {ratio:.3f}x, which {'meets' if met else 'MISSES'} {target}", flush=True)
    return met
