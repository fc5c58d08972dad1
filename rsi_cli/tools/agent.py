"""pi, and the programs that it runs on."""

import os
from pathlib import Path

from rsi_cli.tools import cache

PI_VERSION = "1.10.0"
_RUNTIME = ["nodejs >=22.19,<23", "ripgrep", "fd-find"]
_NPM_INSTALL = ("npm", "install", "--global", "--prefix=.", "--ignore-scripts", "--no-audit", "--no-fund")


def agent_bin() -> list[Path]:
    """The folders to put first on PATH for pi, Node, ripgrep and fd."""
    runtime = cache.from_conda("node-22", "Node 22", _RUNTIME)
    pi = cache.installed(
        f"pi-{PI_VERSION}",
        f"pi {PI_VERSION} from npm",
        [*_NPM_INSTALL, f"@earendil-works/pi-coding-agent@{PI_VERSION}"],
        os.environ | {"PATH": os.pathsep.join([str(runtime), *os.get_exec_path()])},
    )
    return [pi / "bin", runtime]
