"""`make real`."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from benchmarks import rig
from benchmarks.real import serving
from benchmarks.real.examples import EXAMPLES, NEEDED, PADDED, PROHIBITION, SEARCHED, VERIFIER, Example
from rsi_core.pruning import wording
from rsi_core.trials import suite
from rsi_core.trials.suite import Task
from rsi_core.trials.wording import cost, upshot
from rsi_core.wire.views import RunView
from tests.support.users import RSI, Cluster

OPEN = "hf:"
# A small model needs one tool, and its server answers one call at a time.
_FOR_A_SMALL_MODEL = {"tools": ["bash"], "maxParallel": 1}
_KEPT = ("mission", "reply", ".changes", ".digest")
_REPLY_TOKENS = {"solver": 160, "editor": 500}


@click.command()
@click.option("--model", default=OPEN + serving.DEFAULT, help="hf:OWNER/NAME, or your pi's PROVIDER/MODEL.")
@click.option("--example", "names", type=click.Choice(list(EXAMPLES)), multiple=True, default=["branches"])
@click.option("--runs", type=click.IntRange(min=1), default=1, help="How many runs for each example.")
@click.option(
    "--max-rollouts", type=int, help="Default: 48, 70 with --prune, 64 with --evolve. 0 runs the loop alone."
)
@click.option(
    "--prune", is_flag=True, help="Prune a padded harness for the example `branches`, in place of the loop."
)
@click.option("--evolve", is_flag=True, help="Run a search on the example `branches`, in place of the loop.")
@click.option("--max-usd", type=float, default=2, help="The cap of each run, for a model that has a price.")
def main(
    model: str,
    names: tuple[str, ...],
    runs: int,
    max_rollouts: int | None,
    prune: bool,
    evolve: bool,
    max_usd: float,
) -> None:
    """Have a real model improve an example's harness, and try the change on tasks that it never saw."""
    if prune and evolve:
        raise click.UsageError("--prune and --evolve make different runs. Give one of them.")
    if (prune or evolve) and names != ("branches",):
        raise click.UsageError("--prune and --evolve have only the example `branches`. Leave out --example.")
    run, default = (_prune, 70) if prune else (_evolve, 64) if evolve else (_run, 48)
    rollouts = default if max_rollouts is None else max_rollouts
    examples = {"branches": PADDED} if prune else EXAMPLES
    # The servers must be stopped in this case too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = Path(tempfile.mkdtemp(prefix="rsi-real-")).resolve()
    with _provided(model, folder) as (env, settings), Cluster(folder, rig.search_path()) as cluster:
        env |= {name: cluster.env[name] for name in ("RSI_HOME", "XDG_CACHE_HOME", "LANG")}
        settings |= {"verifier": VERIFIER, "maxUsd": max_usd, "maxRunMinutes": 600}
        results = [
            run(examples[name], folder / f"{name}-{number}", settings, rollouts, env)
            for name in names
            for number in range(1, runs + 1)
        ]
    click.echo(f"The projects, and each run's missions, replies and digests, are in {folder}.")
    sys.exit(0 if all(results) else 1)


@contextmanager
def _provided(model: str, folder: Path) -> Iterator[tuple[dict[str, str], dict[str, Any]]]:
    """The environment and the settings with which rsi reaches the model."""
    if not model.startswith(OPEN):
        path = os.pathsep.join([rig.search_path(), os.environ["PATH"]])
        yield {**os.environ, "PATH": path, "RSI_URL": "local"}, {"solverModel": model, "editorModel": model}
        return
    repository = model.removeprefix(OPEN)
    with serving.served(repository, folder) as url:
        providers = {
            role: {
                "baseUrl": url,
                "api": "openai-completions",
                "apiKey": "none",
                "models": [{"id": repository, "contextWindow": serving.CONTEXT, "maxTokens": tokens}],
            }
            for role, tokens in _REPLY_TOKENS.items()
        }
        (agent := folder / "home/.pi/agent").mkdir(parents=True)
        (agent / "models.json").write_text(json.dumps({"providers": providers}))
        models = {f"{role}Model": f"{role}/{repository}" for role in providers}
        yield {"PATH": rig.search_path(), "HOME": str(folder / "home")}, models | _FOR_A_SMALL_MODEL


def _run(
    example: Example, project: Path, settings: dict[str, Any], rollouts: int, env: dict[str, str]
) -> bool:
    """Whether the change won its trial, or without a trial whether the loop came to its end."""
    held_out = _create(example, example.suite, project, settings)
    trial = ["--trial", "--suite", held_out, "--max-rollouts", rollouts, "--yes"] if rollouts else []
    run = _recorded(project, env, "start", *trial, example.task)
    final = project.with_suffix(".evidence") / "final0.changes"
    click.echo(
        "Probes: " + ", ".join(f"{probe['label']} {probe['status']}" for probe in run["probes"]) + "\n"
        f"Edits: {run['proposals']}, of which {run['retries']} needed the retry and {run['fallbacks']} stayed invalid"
    )
    click.echo(f"{_trial(run)}{final.read_text() if final.exists() else 'No change.'}")
    return bool(run["trial"] and run["trial"]["verdict"] == "better") if rollouts else run["reason"] is None


def _prune(
    example: Example, project: Path, settings: dict[str, Any], rollouts: int, env: dict[str, str]
) -> bool:
    """Whether a lean harness was adopted that still has the needed rule and the prohibition."""
    tasks = _create(example, example.suite, project, settings)
    run = _recorded(
        project, env, "prune", "--suite", tasks, "--max-rollouts", rollouts, "--margin", 50, "--yes"
    )
    if pruning := run["pruning"]:
        click.echo("\n".join([*map(" | ".join, wording.rows(pruning)), wording.summary(pruning)]))
    rules = (project / "AGENTS.md").read_text()
    click.echo(f"{_trial(run)}{rules}")
    return run["outcome"] == "adopted" and NEEDED in rules and PROHIBITION in rules


def _evolve(
    example: Example, project: Path, settings: dict[str, Any], rollouts: int, env: dict[str, str]
) -> bool:
    """Whether the search's harness won its trial on the held-out tasks."""
    tasks = _create(example, SEARCHED, project, settings)
    run = _recorded(project, env, "evolve", "--suite", tasks, "--max-rollouts", rollouts, "--yes")
    click.echo("\n".join(f"{step['name']}: {step['detail']}" for step in run["steps"]))
    click.echo(f"{_trial(run)}{(project / 'AGENTS.md').read_text()}")
    return bool(run["trial"] and run["trial"]["verdict"] == "better")


def _create(example: Example, tasks: list[Task], project: Path, settings: dict[str, Any]) -> Path:
    """Returns the suite, which is outside the project."""
    rig.repository(project, example.files | {".pi/settings.json": json.dumps({"rsi": settings})})
    (file := project.with_suffix(".toml")).write_text(suite.render(tasks))
    return file


def _recorded(project: Path, env: dict[str, str], verb: str, *arguments: object) -> RunView:
    """Make a run, and copy its evidence out, since the cluster is gone once this command ends."""

    def rsi(verb: str, *arguments: object) -> Any:
        argv = [*RSI, verb, "--json", *map(str, arguments)]
        printed = subprocess.run(argv, cwd=project, env=env, stdout=subprocess.PIPE, check=False).stdout
        if "error" in (answer := json.loads(printed)):
            raise click.ClickException(answer["error"]["message"])
        return answer

    started = time.monotonic()
    run: RunView = rsi(verb, *arguments)
    click.echo(f"\n== {project.name}: {run['outcome']} after {(time.monotonic() - started) / 60:.1f} minutes")
    (evidence := project.with_suffix(".evidence")).mkdir()
    (evidence / "status.json").write_text(json.dumps(run, indent=2))
    for name in rsi("show", run["run"])["names"]:
        if name.endswith(_KEPT):
            (evidence / name).write_text(rsi("show", run["run"], name)["text"])
    return run


def _trial(run: RunView) -> str:
    if not (trial := run["trial"]):
        return ""
    with_it, without = (sum(task[side] for task in trial["tasks"]) for side in ("candidate", "baseline"))
    return (
        f"Trial: {upshot(trial)} after {trial['rollouts']} rollouts, {with_it} passes with the change and "
        f"{without} without. {cost(trial)}\n"
    )


main()
