"""Postgres refuses to run as root. This runs it as another user, who can still enter root's private folders."""

import os
import pwd
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rsi_cli.cluster import failures


class Identity(NamedTuple):
    # The words that go before each command, and the user who must own the data folder.
    prefix: tuple[str, ...]
    owner: int


def choose(server: Path, folder: Path) -> Identity:
    if os.geteuid() != 0:
        return Identity((), os.geteuid())
    check = ("sh", "-c", 'test -w "$0" && "$1" --version', str(folder), str(server))
    for identity in _for_root():
        with suppress(FileNotFoundError):
            if subprocess.run([*identity.prefix, *check], capture_output=True, check=False).returncode == 0:
                return identity
    raise failures.failure(
        "Postgres refuses root, and neither `unshare` nor `setpriv` can run it as another user here",
        fix="Run rsi as an ordinary user, or set RSI_URL to a shared cluster.",
    )


def _for_root() -> list[Identity]:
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
    return [Identity(namespace, owner=0), Identity(capability, owner=uid)]
