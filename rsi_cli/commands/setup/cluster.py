"""`rsi cluster`: the local cluster."""

import click

from rsi_cli import cluster as local
from rsi_cli import output
from rsi_cli.cluster import processes
from rsi_cli.cluster.logs import Log

_LOGS = ("supervisor", *processes.SERVICES)


@click.group(invoke_without_command=True)
@click.pass_context
def cluster(context: click.Context) -> None:
    """Manage the local cluster. Any command that needs it starts it."""
    if context.invoked_subcommand is None:
        context.invoke(status)


@cluster.command()
def up() -> None:
    """Start the local cluster, unless it is running."""
    _describe(local.ensure(), next_command="rsi")


@cluster.command()
def status() -> None:
    """Show the local cluster's address and processes. Starts nothing."""
    address = local.running()
    _describe(address, next_command=None if address else "rsi cluster up")


@cluster.command()
@click.argument("service", required=False, type=click.Choice(_LOGS))
@click.option("--lines", type=click.IntRange(min=1), default=20, show_default=True, help="Lines of each log.")
def logs(service: str | None, lines: int) -> None:
    """Show the end of one service's log, or of each."""
    tails = {name: Log(name).tail(lines) for name in ([service] if service else _LOGS)}

    def show() -> None:
        if not any(tails.values()):
            output.progress("Nothing has been logged.")
        for name, tail in tails.items():
            for line in tail:
                output.say(line if service else f"{name:<10} | {line}")

    output.result({"logs": tails}, show)


@cluster.command()
def down() -> None:
    """Stop the local cluster. Its data is kept, and live runs go on when it next starts."""
    stopped = local.stop()
    output.result(
        {"stopped": stopped, "next": "rsi cluster status" if stopped else None},
        "Stopped the local cluster." if stopped else "The local cluster was not running.",
    )


def _describe(address: local.Address | None, *, next_command: str | None) -> None:
    pids = {name: _pid(name) for name in processes.SERVICES} if address else {}

    def show() -> None:
        output.say(f"The local cluster is {f'running at {address.url}' if address else 'not running'}.")
        output.say(f"  {'home':<10}{local.home()}")
        for name, pid in pids.items():
            output.say(f"  {name:<10}{f'pid {pid}' if pid else 'restarting'}")

    output.result(
        {
            "running": address is not None,
            "url": address.url if address else None,
            "home": str(local.home()),
            "supervisor": _pid("supervisor"),
            "services": [{"name": name, "pid": pid} for name, pid in pids.items()],
            "next": next_command,
        },
        show,
    )


def _pid(name: str) -> int | None:
    process = processes.find(name)
    return process.pid if process else None
