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
from benchmarks.real.examples import EXAMPLES, VERIFIER, Example
from rsi_core.trials import suite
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
@click.option("--max-rollouts", type=int, default=48, help="The trial's size. 0 runs the loop alone.")
@click.option("--max-usd", type=float, default=2, help="The cap of each run, for a model that has a price.")
def main(model: str, names: tuple[str, ...], runs: int, max_rollouts: int, max_usd: float) -> None:
    """Have a real model improve an example's harness, and try the change on tasks that it never saw."""
    # The servers must be stopped in this case too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = Path(tempfile.mkdtemp(prefix="rsi-real-")).resolve()
    with _provided(model, folder) as (env, settings), Cluster(folder, rig.search_path()) as cluster:
        env |= {name: cluster.env[name] for name in ("RSI_HOME", "XDG_CACHE_HOME", "LANG")}
        settings |= {"verifier": VERIFIER, "maxUsd": max_usd, "maxRunMinutes": 360}
        results = [
            _run(EXAMPLES[name], folder / f"{name}-{number}", settings, max_rollouts, env)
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

    def rsi(*arguments: object) -> Any:
        argv = [*RSI, *map(str, arguments)]
        return json.loads(
            subprocess.run(argv, cwd=project, env=env, stdout=subprocess.PIPE, check=False).stdout
        )

    rig.repository(project, example.files | {".pi/settings.json": json.dumps({"rsi": settings})})
    (held_out := project.with_suffix(".toml")).write_text(suite.render(example.suite))
    trial = ["--trial", "--suite", held_out, "--max-rollouts", rollouts, "--yes"] if rollouts else []
    started = time.monotonic()
    run = rsi("start", "--json", *trial, example.task)
    minutes = (time.monotonic() - started) / 60
    if "error" in run:
        raise click.ClickException(run["error"]["message"])
    # The cluster is gone once this command ends, so the evidence is copied out.
    (evidence := project.with_suffix(".evidence")).mkdir()
    (evidence / "status.json").write_text(json.dumps(run, indent=2))
    for name in rsi("show", "--json", run["run"])["names"]:
        if name.endswith(_KEPT):
            (evidence / name).write_text(rsi("show", "--json", run["run"], name)["text"])
    change = final.read_text() if (final := evidence / "final0.changes").exists() else "No change."
    click.echo(
        f"\n== {project.name}: {run['outcome']} after {minutes:.1f} minutes\n{_summary(run)}\n{change}"
    )
    return (run["trial"] or {}).get("verdict") == "better" if rollouts else run["reason"] is None


def _summary(run: RunView) -> str:
    lines = [
        "Probes: " + ", ".join(f"{probe['label']} {probe['status']}" for probe in run["probes"]),
        f"Edits: {run['proposals']}, of which {run['retries']} needed the retry and {run['fallbacks']} stayed invalid",
    ]
    if trial := run["trial"]:
        passes = {side: sum(task[side] for task in trial["tasks"]) for side in ("candidate", "baseline")}
        lines.append(
            f"Trial: {trial['verdict']} after {trial['rollouts']} rollouts, "
            f"{passes['candidate']} passes with the change and {passes['baseline']} without"
        )
    return "\n".join(lines)


main()
