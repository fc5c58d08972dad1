"""The sandbox: bubblewrap, in which the system and the project's toolchain are readable and little else is."""

import os
import shutil
import subprocess
from pathlib import Path

from rsi_core import isolation
from rsi_core.errors import SettingsError
from rsi_core.text import one_line
from rsi_worker.config import WorkerConfig

# If memory runs out between two of the worker's checks, the kernel kills in a sandbox first. This prefix runs before
# bubblewrap, since /proc is read-only inside.
OOM_FIRST = ("/bin/sh", "-c", '{ echo 1000 >"/proc/$$/oom_score_adj"; } 2>/dev/null; exec "$@"', "sh")
_overlays: dict[str, bool] = {}


def require(config: WorkerConfig) -> None:
    """A worker runs agents in a sandbox, unless it is told not to."""
    if not config.sandbox:
        return
    problem = f"{config.bwrap} is not installed"
    if binary := shutil.which(config.bwrap):
        trial = [*OOM_FIRST, binary, *isolation.TRIAL]
        tried = subprocess.run(trial, capture_output=True, env={}, check=False)
        if tried.returncode == 0:
            return
        problem = one_line(tried.stderr.decode(errors="replace"), 300)
    raise SettingsError(
        isolation.apparmor_remedy(problem)
        or f"This worker cannot make a sandbox: {problem}. It needs bubblewrap 0.7 or later, and user namespaces. "
        "To let agents reach all that the worker can, keys and database included, set RSI_SANDBOX=off."
    )


def has_overlays(config: WorkerConfig, folder: Path) -> bool:
    """Overlays need bubblewrap 0.10, Linux 5.11, and extended attributes in the worker's folder."""
    if config.overlays and (config.bwrap not in _overlays):
        below, above, scratch = (folder / "trial" / name for name in ("below", "above", "scratch"))
        for path in (below / "old/file", above, scratch):
            path.mkdir(parents=True, exist_ok=True)
        overlay = ["--overlay-src", below, "--overlay", above, scratch, "/tmp"]
        script = ["/bin/sh", "-c", "rm -r /tmp/old && mkdir /tmp/old && test ! -e /tmp/old/file"]
        bwrap = shutil.which(config.bwrap) or config.bwrap
        trial = [bwrap, *isolation.FLAGS, "--ro-bind", "/", "/", *overlay, *script]
        tried = subprocess.run(
            list(map(str, trial)), capture_output=True, env={"PATH": os.defpath}, check=False
        )
        _overlays[config.bwrap] = tried.returncode == 0
    return config.overlays and _overlays[config.bwrap]
