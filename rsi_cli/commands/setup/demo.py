"""`rsi demo`."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import click

import rsi_hosts
from rsi_cli import output, tools
from rsi_cli.api import saved_login
from rsi_cli.commands import options
from rsi_cli.demo import TASK, create_example
from rsi_cli.demo.billing import PRICES
from rsi_cli.demo.dialects import chat
from rsi_cli.demo.server import ModelServer
from rsi_cli.runs import following
from rsi_cli.runs.submitting import Request, submit
from rsi_core.metering.prices import Prices
from rsi_core.runs.kinds.loop import LoopRun
from rsi_hosts.protocol import Endpoint, Model

# The example project is set up for this host.
_HOST = rsi_hosts.DEFAULT
SCRIPTED = (
    "The model in this demo is scripted: no real model is called, and the dollars are make-believe.\n"
    f"{_HOST}, the cluster and the verifier are real. `rsi demo --model PROVIDER/MODEL` uses a real model."
)


@click.command(help=f"Run the loop on a bundled example. {_HOST} is real, and the model is scripted.")
@click.option("--model", metavar="P/M", help=f"Use a real model that your {_HOST} has, at your cost.")
@options.yes
def demo(model: str | None, yes: bool) -> None:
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
            Request(LoopRun, TASK, flags={"model": name}, domain="rsi-demo", yes=yes, scripted=not model)
        )
        run = following.follow_and_adopt(client, run, yes=yes, force=False, detach=False)
    if not model:
        output.progress("Remember that the model was scripted: this shows the loop, not what a model can do.")
    if not on_path and program.name == "rsi":
        output.progress(f"note: `rsi` is not on your PATH. Until you install it, type {program} for it.")
    if run["outcome"] == "pending":
        run["next"] = f"rsi show {run['run']}"
    following.conclude(run)


def _provide_programs() -> None:
    """Put the host on PATH, fetching it unless the user has one that works, and python3 for the example."""
    path = [os.environ.get("PATH", os.defpath), str(Path(sys.executable).parent)]
    if not _has_host():
        path[:0] = map(str, tools.host_bin(_HOST))
        os.environ.pop(rsi_hosts.get(_HOST).install.variable, None)
    os.environ["PATH"] = os.pathsep.join(path)


def _has_host() -> bool:
    install = rsi_hosts.get(_HOST).install
    if not (binary := shutil.which(install.wanted(os.environ))):
        return False
    done = subprocess.run([binary, "--version"], capture_output=True, check=False, stdin=subprocess.DEVNULL)
    return done.returncode == 0 and not install.is_too_old(done.stdout.decode(errors="replace"))


@contextmanager
def _scripted_model(agent_folder: Path) -> Iterator[str]:
    output.progress(SCRIPTED)
    with ModelServer() as server:
        agent_folder.mkdir()
        model = Model(
            "scripted", "model", Prices.model_validate(PRICES), context_window=128_000, max_tokens=8192
        )
        endpoint = Endpoint(server.url + chat.BASE, server.key)
        os.environ.update(rsi_hosts.get(_HOST).install.configure(agent_folder, model, endpoint))
        os.environ["no_proxy"] = os.environ["NO_PROXY"] = "127.0.0.1"
        yield model.name
