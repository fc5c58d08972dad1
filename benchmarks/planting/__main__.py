"""`make planting`."""

import json
import os
import random
import signal
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

import click

from benchmarks import rig
from rsi_cli.demo.server import ModelServer
from rsi_cli.tools import cache
from rsi_core.trials import suite
from rsi_core.trials.suite import Task
from tests.support.users import Cluster, User


@click.command()
@click.argument("repositories", nargs=-1, required=True)
@click.option("--count", type=click.IntRange(min=1), default=100, help="How many tasks each must yield.")
@click.option("--setup", help="Default: what `rsi init` finds.")
@click.option("--verifier", help="Default: what `rsi init` finds.")
@click.option("--sample", type=click.IntRange(min=1), default=5, help="How many of them are checked afresh.")
@click.option("--keep", type=click.Path(file_okay=False, path_type=Path), help="A folder for the suites.")
def main(
    repositories: tuple[str, ...], count: int, sample: int, keep: Path | None, **commands: str | None
) -> None:
    """Run `rsi suite make` on each of REPOSITORIES, which are paths or URLs, and give its yield and its time.

    Their `setup` and tests run in the sandbox. Exits 1 if one yields too few tasks, or a sampled task is not sound.
    """
    # The cluster must be stopped in this case too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    go = cache.from_conda("go", "Go", ["go-nocgo >=1.22"])
    path = os.pathsep.join([rig.search_path(), str(go), os.environ["PATH"]])
    given = [word for name, command in commands.items() if command for word in (f"--{name}", command)]
    met = []
    with rig.scratch() as folder, Cluster(folder, path) as cluster, ModelServer() as model:
        for number, repository in enumerate(repositories):
            with User(cluster, model, folder / str(number)) as user:
                user.env |= rig.registry_variables()
                rig.git(Path.cwd(), "clone", repository, clone := user.folder / "clone")
                user.cwd = clone
                click.echo(f"== {repository} at {user.git('rev-parse', '--short', 'HEAD')}")
                written = _answer(user, "init", "--yes", "--host", "pi", "--no-extension", *given)["settings"]
                click.echo(f"`rsi init` wrote {written}")
                tasks = _make(user, count)
                if keep:
                    keep.mkdir(parents=True, exist_ok=True)
                    (keep / f"{number}-{Path(repository).stem}.toml").write_text(suite.render(tasks))
                met.append(bool(tasks) and _holds_up(user, tasks, sample) and len(tasks) == count)
    sys.exit(0 if all(met) else 1)


def _make(user: User, count: int) -> list[Task]:
    worker = user.cluster.process("worker")
    began, cpu_before = time.monotonic(), sum(worker.cpu_times()[:4])
    made = _answer(user, "suite", "make", "--count", count)
    seconds, cpu = time.monotonic() - began, sum(worker.cpu_times()[:4]) - cpu_before
    tasks = suite.read(Path(made["suite"])) if made["kept"] else []
    tries, sound = len(made["tasks"]), made["counts"].get("sound", 0)
    click.echo(
        f"{len(tasks)} tasks of {count}. {sound} of {tries} faults were sound: {sound / max(tries, 1):.0%}"
    )
    click.echo(f"{seconds:.0f} s at a load of {os.getloadavg()[1]:.1f}, with {cpu:.0f} s of the worker's CPU")
    if made["reason"]:
        click.echo(made["reason"]["message"])
    for cause, number in Counter(
        each["detail"] for each in made["tasks"] if each["status"] != "sound"
    ).most_common():
        click.echo(f"  dropped {number}: {cause}")
    faults = [task.fault for task in tasks if task.fault]
    files, functions = {fault.file for fault in faults}, {task.group for task in tasks}
    click.echo(
        f"in {len(files)} files and {len(functions)} functions: {dict(Counter(fault.kind for fault in faults))}"
    )
    return tasks


def _holds_up(user: User, tasks: list[Task], size: int) -> bool:
    """Whether `rsi suite check`, which prepares each task as a trial does, finds some of them sound too."""
    sample = random.Random(0).sample(tasks, min(size, len(tasks)))
    (file := user.folder / "sample.toml").write_text(suite.render(sample))
    counts = _answer(user, "suite", "check", "--suite", file, "--repeats", 1)["counts"]
    click.echo(f"`rsi suite check` on {len(sample)} of them: {counts}")
    return counts == {"sound": len(sample)}


def _answer(user: User, *args: object) -> Any:
    answer = json.loads(user.run(*args, "--json").out)
    if answer.get("error"):
        raise click.ClickException(answer["error"]["message"])
    return answer


main()
