"""Whether the local cluster has a sandbox, and the user's consent where it has none."""

import os

import click

from rsi_cli import terminal
from rsi_cli.cluster import paths
from rsi_core import atomic, isolation
from rsi_core.errors import MissingProgram, Refused
from rsi_core.text import inert


def choose() -> dict[str, str]:
    """The worker's variables for the sandbox. If there is none, this saves the reason for `require_consent`."""
    from rsi_cli import tools

    reason = "it was started with RSI_SANDBOX=off"
    if not _turned_off():
        try:
            binary = tools.bubblewrap()
        except MissingProgram as error:
            reason = str(error)
        else:
            (paths.home() / "no-sandbox").unlink(missing_ok=True)
            # Set it explicitly: the worker reads more values as "off" than `_turned_off` does.
            return {"RSI_SANDBOX": "on", "RSI_BWRAP": str(binary)}
    atomic.write(paths.home() / "no-sandbox", reason, private=True)
    return {"RSI_SANDBOX": "off"}


def has_consent() -> bool:
    """Whether the user has accepted that commands run outside a sandbox."""
    return (paths.home() / "no-sandbox-accepted").exists() or _turned_off()


def sandbox_remedy() -> str | None:
    """How to get a sandbox, where that is known to be a matter of one setting."""
    missing = paths.home() / "no-sandbox"
    remedy = isolation.apparmor_remedy(missing.read_text("utf-8")) if missing.exists() else None
    return remedy and f"{remedy}\nThen run `rsi cluster down`, and repeat your command."


def require_consent() -> None:
    """Ask, once, before a model may run commands outside a sandbox."""
    missing, consent = paths.home() / "no-sandbox", paths.home() / "no-sandbox-accepted"
    if not missing.exists() or has_consent():
        return
    if remedy := sandbox_remedy():
        raise Refused(remedy)
    warning = (
        f"The local cluster has no sandbox ({missing.read_text('utf-8')}). A probe works in a copy of the project, "
        "but the commands that its model chooses could reach all your files and the network."
    )
    if not terminal.is_present():
        raise Refused(f"{warning} To accept that, answer once on a terminal, or set RSI_SANDBOX=off.")
    if not click.confirm(f"{inert(warning)}\nRun probes without a sandbox, now and from now on?", err=True):
        raise Refused("No probe was run, since there is no sandbox.")
    consent.touch()


def _turned_off() -> bool:
    return os.environ.get("RSI_SANDBOX", "").lower() in ("off", "0", "no", "false")
