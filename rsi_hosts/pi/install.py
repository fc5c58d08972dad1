"""pi's program, and how a machine gets it."""

from functools import partial
from pathlib import Path

from rsi_hosts.pi_family.install import EXTENSION, KEYS, configure
from rsi_hosts.protocol import Install, Npm

VERSION = "1.10.0"
_PACKAGE = "@earendil-works/pi-coding-agent"


def _fetch(npm: Npm) -> list[Path]:
    return [npm.install("pi", VERSION, "--global", f"{_PACKAGE}@{VERSION}") / "bin", npm.node()]


INSTALL = Install(
    program="pi",
    oldest=(1, 10),
    command=f"npm install -g {_PACKAGE}",
    runtime="Node 22.19 or later on PATH: check `node --version`",
    fetch=_fetch,
    configure=partial(configure, "models.json"),
    extension=EXTENSION,
    keys=KEYS,
)
