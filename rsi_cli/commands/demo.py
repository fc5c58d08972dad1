"""`rsi demo`."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import click

from rsi_cli import output, tools
from rsi_cli.api import saved_login
from rsi_cli.commands import options
from rsi_cli.demo import TASK, create_example
from rsi_cli.demo.server import ModelServer
from rsi_cli.output import json_option
from rsi_cli.runs import following
from rsi_cli.runs.submitting import Request, submit
from rsi_core.limits import OLDEST_PI

SCRIPTED = (
    "The model in this demo is scripted: no real model is called, and the dollars are make-believe.\n"
    "pi, the cluster and the verifier are real. `rsi demo --model PROVIDER/MODEL` uses a real model."
)


@click.command()
@click.option("--model", metavar="P/M", help="Use a real model that your pi has, at your cost.")
@options.yes
@json_option
def demo(model: str | None, yes: bool) -> None:
    """Run the loop on a bundled example. pi is real, and the model is scripted."""
    program = Path(sys.argv[0]).absolute()
    scratch = Path(tempfile.mkdtemp(prefix="rsi-demo-")).resolve()
    folder = scratch / "parcels"
    create_example(folder)
    os.chdir(folder)
    # The demo runs on the local cluster, whose worker can reach the scripted model.
    os.environ["RSI_URL"] = saved_login.LOCAL
    for name in ("PI_RSI_FAKE", "PI_RSI_FAKE_SCENARIO"):
        os.environ.pop(name, None)
    on_path = shutil.which("rsi")
    _provide_programs()

    output.progress(f"The example project is in {folder}")
    with nullcontext(model) if model else _scripted_model(scratch / "agent") as name:
        client, run = submit(
            Request("loop", TASK, flags={"model": name}, domain="rsi-demo", yes=yes, scripted=not model)
        )
        run = following.see_through(client, run, yes=yes, force=False, detach=False)
    if not model:
        output.progress("Remember that the model was scripted: this shows the loop, not what a model can do.")
    if not on_path and program.name == "rsi":
        output.progress(f"note: `rsi` is not on your PATH. Until you install it, type {program} for it.")
    if run["outcome"] == "pending":
        run["next"] = f"rsi show {run['run']}"
    following.conclude(run)


def _provide_programs() -> None:
    """Put pi on PATH, fetching it and Node unless the user has one that works, and python3 for the example."""
    path = [os.environ.get("PATH", os.defpath), str(Path(sys.executable).parent)]
    if not _has_pi():
        path[:0] = map(str, tools.agent_bin())
        os.environ.pop("PI_RSI_PI_BIN", None)
    os.environ["PATH"] = os.pathsep.join(path)


def _has_pi() -> bool:
    if not (binary := shutil.which(os.environ.get("PI_RSI_PI_BIN") or "pi")):
        return False
    done = subprocess.run([binary, "--version"], capture_output=True, check=False, stdin=subprocess.DEVNULL)
    return done.returncode == 0 and tuple(map(int, re.findall(rb"\d+", done.stdout))) >= OLDEST_PI


@contextmanager
def _scripted_model(agent_folder: Path) -> Iterator[str]:
    output.progress(SCRIPTED)
    with ModelServer() as server:
        agent_folder.mkdir()
        (agent_folder / "models.json").write_text(json.dumps({"providers": {"scripted": server.provider()}}))
        os.environ["PI_CODING_AGENT_DIR"] = str(agent_folder)
        os.environ["no_proxy"] = os.environ["NO_PROXY"] = "127.0.0.1"
        yield "scripted/model"
