"""oh-my-pi's program, and how a machine gets it."""

import platform
import sys
from functools import partial
from pathlib import Path

from rsi_hosts.pi_family.install import EXTENSION, KEYS, configure
from rsi_hosts.protocol import Install, Npm

VERSION = "18.2.3"
BUN_VERSION = "1.4.4"
_PACKAGE = "@oh-my-pi/pi-coding-agent"


def _fetch(npm: Npm) -> list[Path]:
    arm = platform.machine() in ("aarch64", "arm64")
    # conda-forge's bun is older than omp allows.
    runtime = f"@oven/bun-{sys.platform}-{'aarch64' if arm else 'x64'}"
    bun = npm.install("bun", BUN_VERSION, f"{runtime}@{BUN_VERSION}")
    # Of its optional packages, omp needs only its native code.
    natives = f"@oh-my-pi/pi-natives-{sys.platform}-{'arm64' if arm else 'x64'}@{VERSION}"
    omp = npm.install("omp", VERSION, "--omit=optional", f"{_PACKAGE}@{VERSION}", natives)
    return [omp / "node_modules/.bin", bun / "node_modules" / runtime / "bin"]


INSTALL = Install(
    program="omp",
    oldest=(18, 2, 3),
    command=f"bun install -g {_PACKAGE}",
    runtime="bun 1.3.14 or later on PATH: check `bun --version`",
    fetch=_fetch,
    configure=partial(configure, "models.yml"),
    extension=EXTENSION,
    keys=KEYS,
)
