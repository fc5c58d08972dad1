"""`rsi demo`."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

import click

import rsi_hosts
from rsi_cli import output, tools
from rsi_cli.api import saved_login
from rsi_cli.api.client import Client
from rsi_cli.commands import evolve, options
from rsi_cli.demo import TASK, VERIFIER, create_example, price_changes
from rsi_cli.demo.billing import PRICES
from rsi_cli.demo.dialects import chat
from rsi_cli.demo.server import ModelServer
from rsi_cli.project.host import named
from rsi_cli.runs import following
from rsi_cli.runs.submitting import Request, submit
from rsi_cli.suites import sides
from rsi_cli.suites.packing import Packer
from rsi_core.evolution.request import TASK as SEARCH
from rsi_core.evolution.request import Evolution
from rsi_core.metering.prices import Prices
from rsi_core.runs.kinds.evolve import EvolveRun
from rsi_core.runs.kinds.loop import LoopRun
from rsi_core.settings.places import SETTINGS, SUITE
from rsi_core.trials import suite
from rsi_core.wire.views import RunView
from rsi_hosts.protocol import Endpoint, Install, Model

SCRIPTED = (
    "The model in this demo is scripted: no real model is called, and the dollars are make-believe.\n"
    "{host}, the cluster and the verifier are real. `rsi demo --model PROVIDER/MODEL` runs a loop on a real model."
)


@click.command()
@options.host_of_demo
@click.option("--loop", is_flag=True, help="Show the shorter run of `rsi start` instead.")
@click.option(
    "--model", metavar="P/M", help="Run that loop with a real model that your host has, at your cost."
)
@options.yes
def demo(loop: bool, model: str | None, yes: bool) -> None:
    """Run `rsi evolve` on a bundled example. The host is real, and the model is scripted."""
    program, host = Path(sys.argv[0]).absolute(), rsi_hosts.get(named())
    scratch = Path(tempfile.mkdtemp(prefix="rsi-demo-")).resolve()
    folder, searching = scratch / "parcels", not (loop or model)
    settings = {SETTINGS: {"host": host.name, "verifier": VERIFIER}}
    create_example(folder, settings, host.layout.default_rules, [price_changes.CHECKS] if searching else [])
    os.chdir(folder)
    # The demo runs on the local cluster, whose worker can reach the scripted model.
    os.environ["RSI_URL"] = saved_login.LOCAL
    for name in ("PI_RSI_FAKE", "PI_RSI_FAKE_SCENARIO"):
        os.environ.pop(name, None)
    on_path = shutil.which("rsi")
    _provide_programs(host)

    output.progress(f"The example project is in {folder}")
    with nullcontext(model) if model else _scripted_model(host, scratch / "agent") as name:
        request = Request(LoopRun, TASK, {"model": name}, domain="rsi-demo", yes=yes, scripted=not model)
        client, run = _search(folder, request) if searching else submit(request)
        run = following.follow_and_adopt(client, run, yes=yes, force=False, detach=False)
    if not model:
        output.progress(
            "Remember that the model was scripted: this shows how rsi works, not what a model can do."
        )
    if not on_path and program.name == "rsi":
        output.progress(f"note: `rsi` is not on your PATH. Until you install it, type {program} for it.")
    if run["outcome"] == "pending":
        run["next"] = f"rsi show {run['run']}"
    if searching:
        evolve.conclude(run)
    else:
        following.conclude(run)


def _search(folder: Path, common: Request) -> tuple[Client, RunView]:
    (file := folder / SUITE).write_text(suite.render(price_changes.tasks()))
    output.progress(f"It comes with a suite in {SUITE}. In a project without one, `rsi evolve` makes it.")
    packer, asked = Packer.of(None), Evolution(max_rollouts=price_changes.ROLLOUTS)
    request = replace(
        common,
        kind=EvolveRun,
        task=SEARCH,
        # The dollars are make-believe, and some hosts send long prompts.
        flags={**common.flags, "max_usd": 50},
        rollouts=asked.max_rollouts,
        extras=lambda client: {"suite": packer.upload(client), "evolution": asked},
    )
    return sides.submit(request, file)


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
