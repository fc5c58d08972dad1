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
from rsi_cli.demo import TASK, VERIFIER, create_example
from rsi_cli.demo.billing import PRICES
from rsi_cli.demo.dialects import chat
from rsi_cli.demo.server import ModelServer
from rsi_cli.project.host import named
from rsi_cli.runs import following
from rsi_cli.runs.submitting import Request, submit
from rsi_core.metering.prices import Prices
from rsi_core.runs.kinds.loop import LoopRun
from rsi_core.settings.places import SETTINGS
from rsi_hosts.protocol import Endpoint, Install, Model

SCRIPTED = (
    "The model in this demo is scripted: no real model is called, and the dollars are make-believe.\n"
    "{host}, the cluster and the verifier are real. `rsi demo --model PROVIDER/MODEL` uses a real model."
)


@click.command()
@options.host_of_demo
@click.option("--model", metavar="P/M", help="Use a real model that your host has, at your cost.")
@options.yes
def demo(model: str | None, yes: bool) -> None:
    """Run the loop on a bundled example. The host is real, and the model is scripted."""
    program, host = Path(sys.argv[0]).absolute(), rsi_hosts.get(named())
    scratch = Path(tempfile.mkdtemp(prefix="rsi-demo-")).resolve()
    folder = scratch / "parcels"
    create_example(folder, {SETTINGS: {"host": host.name, "verifier": VERIFIER}}, host.layout.default_rules)
    os.chdir(folder)
    # The demo runs on the local cluster, whose worker can reach the scripted model.
    os.environ["RSI_URL"] = saved_login.LOCAL
    for name in ("PI_RSI_FAKE", "PI_RSI_FAKE_SCENARIO"):
        os.environ.pop(name, None)
    on_path = shutil.which("rsi")
    _provide_programs(host)

    output.progress(f"The example project is in {folder}")
    with nullcontext(model) if model else _scripted_model(host, scratch / "agent") as name:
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


def _provide_programs(host: rsi_hosts.Host) -> None:
    """Put the host on PATH, fetching it unless the user has one that works, and python3 for the example."""
    path = [os.environ.get("PATH", os.defpath), str(Path(sys.executable).parent)]
    if not _is_installed(host.install):
        path[:0] = map(str, tools.host_bin(host.name))
        os.environ.pop(host.install.variable, None)
    os.environ["PATH"] = os.pathsep.join(path)


def _is_installed(install: Install) -> bool:
    if not (binary := shutil.which(install.wanted(os.environ))):
        return False
    done = subprocess.run([binary, "--version"], capture_output=True, check=False, stdin=subprocess.DEVNULL)
    return done.returncode == 0 and not install.is_too_old(done.stdout.decode(errors="replace"))


@contextmanager
def _scripted_model(host: rsi_hosts.Host, agent_folder: Path) -> Iterator[str]:
    output.progress(SCRIPTED.format(host=host.name))
    with ModelServer() as server:
        agent_folder.mkdir()
        model = Model(
            "scripted", "model", Prices.model_validate(PRICES), context_window=128_000, max_tokens=8192
        )
        endpoint = Endpoint(server.url + chat.BASE, server.key)
        os.environ.update(host.install.configure(agent_folder, model, endpoint))
        os.environ["no_proxy"] = os.environ["NO_PROXY"] = "127.0.0.1"
        yield model.name
