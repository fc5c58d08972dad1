"""Running Postgres for root, whom it refuses, from folders that only root may enter."""

import os
import pwd
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rsi_cli.cluster import failures


class Disguise(NamedTuple):
    prefix: tuple[str, ...]
    """Goes before each command."""
    owner: int
    """Who must own the data folder."""


def choose(server: Path, folder: Path) -> Disguise:
    if os.geteuid() != 0:
        return Disguise((), os.geteuid())
    trial = ("sh", "-c", 'test -w "$0" && "$1" --version', str(folder), str(server))
    for disguise in _for_root():
        with suppress(FileNotFoundError):
            if subprocess.run([*disguise.prefix, *trial], capture_output=True, check=False).returncode == 0:
                return disguise
    raise failures.failure(
        "Postgres refuses root, and neither `unshare` nor `setpriv` can run it as another user here",
        fix="Run rsi as an ordinary user, or set RSI_URL to a shared cluster.",
    )


def _for_root() -> list[Disguise]:
    try:
        nobody = pwd.getpwnam("nobody")
    except KeyError:
        return []
    uid, gid = nobody.pw_uid, nobody.pw_gid
    # In a user namespace root has another number and no privileges, yet still owns its files.
    namespace = ("unshare", "--user", f"--map-user={uid}", f"--map-group={gid}")
    # Docker forbids namespaces by default, but grants the capability to pass through closed folders.
    capability = (
        *("setpriv", f"--reuid={uid}", f"--regid={gid}", "--clear-groups", "--no-new-privs"),
        *("--inh-caps=+dac_override", "--ambient-caps=+dac_override"),
        "--securebits=+no_setuid_fixup",  # Or access(2), which Postgres asks first, ignores the capability.
    )
    return [Disguise(namespace, owner=0), Disguise(capability, owner=uid)]
