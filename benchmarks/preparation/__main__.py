"""`make preparation`."""

import json
import signal
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import click

from benchmarks import rig
from tests.support.shared import Shared
from tests.support.users import RSI


@click.command()
@click.argument("repository")
@click.option("--setup", default="npm ci", help="The project's setup command.")
@click.option("--limit", type=click.IntRange(min=1), default=20, help="How many commits are mined.")
@click.option("--check", default="false", help="As for `rsi suite mine`. The default runs no test.")
def main(repository: str, setup: str, limit: int, check: str) -> None:
    """Mine a suite from REPOSITORY, a path or a URL, and compare all its preparation with one `setup`.

    `setup` runs in the sandbox, with this machine's network. Exits 1 above three times, or if a task is broken.
    """
    # The cluster must be stopped in this case too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with rig.shared_cluster() as cluster:
        rig.git(Path.cwd(), "clone", repository, clone := cluster.folder / "clone")
        prefix = [sys.executable, Path(__file__).with_name("timed_worker.py")]
        env = rig.registry_variables() | {"RSI_SETUP_ALLOW": "all"}
        # With one slot, no step's time includes a wait for another.
        cluster.worker(slots=1, prefix=prefix, **env).ready()
        (settings := clone / ".rsi/settings.json").parent.mkdir(exist_ok=True)

        alone = []
        # Another command makes `setup` run again, now with its downloads in the cache.
        for command in (setup, f"{setup} && true"):
            settings.write_text(json.dumps({"host": "pi", "setup": command}))
            alone += _timed(cluster, "probe", "--json", "--fake", "wait")[1]["setup"]
        cold, warm = alone
        (cluster.folder / "workers/worker/cache").rename(cluster.folder / "earlier-cache")

        settings.write_text(json.dumps({"host": "pi", "setup": setup}))
        mined, times = _timed(cluster, "suite", "mine", "--json", "--limit", str(limit), "--check", check)
    statuses = Counter(task["status"] for task in mined["tasks"])
    whole, setups = sum(times["prepare"]), times["setup"]
    click.echo(f"one setup: {cold:.1f} s with an empty download cache, {warm:.1f} s with a full one")
    click.echo(f"{statuses.total()} tasks, {dict(statuses)}, in {len(times['prepare'])} workspaces")
    click.echo(f"runs of setup: {len(setups)}, of {', '.join(f'{each:.1f}' for each in setups)} s")
    click.echo(f"the rest of the preparation: {whole - sum(setups):.1f} s")
    met = rig.compare("all preparation", whole, cold, "s", at_most=3)
    sys.exit(0 if met and statuses.total() == limit and not statuses["broken"] else 1)


def _timed(cluster: Shared, *args: str) -> tuple[Any, dict[str, list[float]]]:
    """A command's answer, and the seconds that the worker noted meanwhile."""
    (log := cluster.folder / "times").write_text("")
    done = subprocess.run(
        [*RSI, *args],
        cwd=cluster.folder / "clone",
        env=cluster.env,
        capture_output=True,
        check=False,
    )
    if (answer := json.loads(done.stdout)).get("error"):
        raise click.ClickException(str(answer["error"]))
    times = defaultdict(list)
    for name, seconds in map(str.split, log.read_text().splitlines()):
        times[name].append(float(seconds))
    return answer, times


main()
