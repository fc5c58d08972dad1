"""A PATH on which some hosts count as installed, for tests that start none of them."""

import os
import shutil
import tempfile
from pathlib import Path


def path_with(folder, *hosts):
    """Besides them it has only git, so the machine's own hosts do not count."""
    programs = Path(tempfile.mkdtemp(dir=folder))
    (programs / "git").symlink_to(shutil.which("git"))
    for name in hosts:
        (programs / name).touch(0o755)
    return os.fspath(programs)
