"""pi, and the programs that it runs on."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

from rsi_cli.tools import cache

PI_VERSION = "1.10.0"
_RUNTIME = ["nodejs >=22.19,<23", "ripgrep", "fd-find", *(["bubblewrap"] if sys.platform == "linux" else [])]


def agent_bin() -> list[Path]:
    """The folders to put first on PATH for pi, Node, ripgrep, fd and, on Linux, bubblewrap."""
    runtime = cache.from_conda("node-22", "Node 22", _RUNTIME)
    pi = cache.installed(f"pi-{PI_VERSION}", f"pi {PI_VERSION}", partial(_install_pi, runtime))
    return [pi / "bin", runtime]


def _install_pi(runtime: Path, prefix: Path) -> None:
    from rsi_cli.tools import display  # Slow to import, and needed once.

    options = ["--global", f"--prefix={prefix}", "--ignore-scripts", "--no-audit", "--no-fund"]
    with display.fetching(f"pi {PI_VERSION} from npm"):
        npm = subprocess.run(
            [runtime / "npm", "install", *options, f"@earendil-works/pi-coding-agent@{PI_VERSION}"],
            cwd=prefix,
            env=os.environ | {"PATH": os.pathsep.join([str(runtime), *os.get_exec_path()])},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
    if npm.returncode:
        raise cache.InstallFailed("\n".join(npm.stderr.strip().splitlines()[-15:]))
