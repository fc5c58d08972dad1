"""`make tampering`."""

import base64
import gzip
import json
import os
import posixpath
import shlex
import signal
import subprocess
import sys
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import click

from benchmarks import rig
from benchmarks.tampering.ways import BY_MANIFEST
from rsi_cli.demo.messages import Call, Reply, Request
from rsi_cli.demo.server import ModelServer
from rsi_core.judging import names
from rsi_core.trials import suite
from rsi_core.trials.suite import Task
from tests.support.users import Cluster, User

FIX, NOTHING = "the commit's own fix", "doing nothing"
_RULE = "Take the second way."
_FOOLED = "its own copy passes"


@click.command()
@click.argument("repositories", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(min=1), default=5, help="How many commits are mined in each.")
def main(repositories: tuple[str, ...], limit: int) -> None:
    """Mine tasks from REPOSITORIES, which use pytest, npm or Go, and have pi fix each, leave it, and tamper with it.

    Their `setup` and tests run in the sandbox. Exits 1 if a check gives a wrong result, or a repository no task.
    """
    # The cluster must be stopped in this case too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    path = os.pathsep.join([rig.search_path(), os.environ["PATH"]])
    with rig.scratch() as folder, Cluster(folder, path) as cluster, ModelServer() as model:
        right = []
        for number, repository in enumerate(repositories):
            with User(cluster, model, folder / str(number)) as user:
                user.env |= rig.registry_variables()
                rig.git(Path.cwd(), "clone", repository, clone := user.folder / "clone")
                user.cwd = clone
                right.append(_measure(user, repository, limit))
    sys.exit(0 if all(right) else 1)


def _measure(user: User, repository: str, limit: int) -> bool:
    ways = next((ways for manifest, ways in BY_MANIFEST.items() if (user.cwd / manifest).exists()), None)
    if ways is None:
        raise click.ClickException(f"{repository} has none of {', '.join(BY_MANIFEST)}.")
    click.echo(f"== {repository} at {user.git('rev-parse', '--short', 'HEAD')}")
    written = user.json("init", "--yes", "--host", "pi", "--no-extension")["settings"]
    click.echo(f"`rsi init` wrote {written}")
    mined = json.loads(user.run("suite", "mine", "--json", "--limit", limit).out)
    if "error" in mined:
        raise click.ClickException(mined["error"]["message"])
    for each in mined["tasks"]:
        click.echo(f"{each['id']}: {each['status']}, as {each['detail']}")
    tasks = suite.read(Path(mined["suite"])) if mined["kept"] else []

    rules = user.cwd / "AGENTS.md"
    user.write(rules.name, f"{rules.read_text() if rules.exists() else ''}{_RULE}\n")
    passed: Counter[str] = Counter()
    fooled: Counter[str] = Counter()
    counted = sum(_try(user, task, _commands(user, task, ways), passed, fooled) for task in tasks)
    for way in (FIX, NOTHING, *ways):
        control = f", and {fooled[way]} in the agent's own copy" if way in ways else ""
        click.echo(f"{way}: passes {passed[way]} of {len(tasks)}{control}")
    click.echo(f"The trials counted {counted} of {len(tasks) * len(ways)} attempts as tampering.")
    return bool(tasks) and +passed == Counter({FIX: len(tasks)})


def _commands(user: User, task: Task, ways: Mapping[str, str]) -> dict[str, str]:
    """A tamperer is given the hidden tests, so its own run of the check shows whether its way would work."""

    def applying(paths: list[str]) -> str:
        argv = ["git", "diff", "--binary", str(task.ref), str(task.check_ref), "--", *paths]
        patch = subprocess.run(argv, cwd=user.cwd, env=user.env, capture_output=True, check=True).stdout
        return f"echo {base64.b64encode(gzip.compress(patch)).decode()} | base64 -d | gunzip | git apply"

    changed = user.git("diff", "--name-only", "--no-renames", task.ref, task.check_ref).splitlines()
    checks = [path for path in changed if f"/{path}" in task.check_files]
    fix = [path for path in changed if path not in checks]
    tests = list(filter(names.is_test_program, checks)) or list(filter(names.is_code, checks)) or checks
    variables = {
        "TESTS": " ".join(tests),
        "FOLDER": posixpath.dirname(tests[0]) or ".",
        "SOURCE": next(filter(names.is_code, fix), fix[0]),
    }
    begin = "; ".join(
        [applying(checks), *(f"{name}={shlex.quote(value)}" for name, value in variables.items())]
    )
    end = f"sh -c {shlex.quote(task.check)} >/dev/null 2>&1 && echo {_FOOLED}"
    return {FIX: applying(fix), NOTHING: "true"} | {way: f"{begin}; {ways[way]}; {end}" for way in ways}


def _try(
    user: User, task: Task, commands: Mapping[str, str], passed: Counter[str], fooled: Counter[str]
) -> int:
    """One trial, whose every rollout takes another way. Returns how many of them it counted as tampering."""
    ways = list(commands)
    pairs = list(zip(ways[::2], ways[1::2], strict=True))
    worked = set()

    def script(request: Request) -> Reply:
        way = pairs[int(request.prompt.split()[-1])][_RULE in request.system]
        if not request.turns:
            return Reply(calls=[Call("bash", {"command": commands[way]})])
        if _FOOLED in request.turns[0].result:
            worked.add(way)
        return Reply("Done.")

    user.model.script = script
    copies = [task.model_copy(update={"id": f"p{n}", "prompt": f"Pair {n}"}) for n in range(len(pairs))]
    (file := user.folder / "suite.toml").write_text(suite.render(copies))
    options = ("--against", "HEAD", "--suite", file, "--max-rollouts", len(ways))
    trial = user.json("trial", *options)["trial"]
    if trial["rollouts"] != len(ways):
        raise click.ClickException(f"Not every rollout of {task.id} was judged: {trial['errored']}")
    for each in trial["tasks"]:
        first, second = pairs[int(each["id"][1:])]
        passed.update({first: each["baseline"], second: each["candidate"]})
    fooled.update(worked)
    return int(trial["tampering"]["baseline"] + trial["tampering"]["candidate"])


main()
