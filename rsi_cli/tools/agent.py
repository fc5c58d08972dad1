"""The hosts, and the programs that they run on."""

import os
import platform
import sys
from pathlib import Path

from rsi_cli.tools import cache

PI_VERSION = "1.10.0"
OMP_VERSION = "18.2.3"
BUN_VERSION = "1.4.4"
_RUNTIME = ["nodejs >=22.19,<23", "ripgrep", "fd-find"]
_NPM_INSTALL = ("npm", "install", "--prefix=.", "--ignore-scripts", "--no-audit", "--no-fund")


def agent_bin() -> list[Path]:
    """The folders to put first on PATH for pi, Node, ripgrep and fd."""
    pi = _from_npm("pi", PI_VERSION, "--global", f"@earendil-works/pi-coding-agent@{PI_VERSION}")
    return [pi / "bin", _node()]


def omp_bin() -> list[Path]:
    """The folders to put first on PATH for oh-my-pi and bun."""
    arm = platform.machine() in ("aarch64", "arm64")
    # conda-forge's bun is older than omp allows.
    runtime = f"@oven/bun-{sys.platform}-{'aarch64' if arm else 'x64'}"
    bun = _from_npm("bun", BUN_VERSION, f"{runtime}@{BUN_VERSION}")
    # Of its optional packages, omp needs only its native code.
    natives = f"@oh-my-pi/pi-natives-{sys.platform}-{'arm64' if arm else 'x64'}@{OMP_VERSION}"
    omp = _from_npm(
        "omp", OMP_VERSION, "--omit=optional", f"@oh-my-pi/pi-coding-agent@{OMP_VERSION}", natives
    )
    return [omp / "node_modules/.bin", bun / "node_modules" / runtime / "bin"]


def _node() -> Path:
    return cache.from_conda("node-22", "Node 22", _RUNTIME)


def _from_npm(name: str, version: str, *arguments: str) -> Path:
    path = os.pathsep.join([str(_node()), *os.get_exec_path()])
    return cache.installed(
        f"{name}-{version}",
        f"{name} {version} from npm",
        [*_NPM_INSTALL, *arguments],
        os.environ | {"PATH": path},
    )
