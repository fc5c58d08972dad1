"""A checkout, as the detectors read it."""

from pathlib import Path

import rsi_hosts
from rsi_cli.project import git
from rsi_core.detect import Codebase


def of(folder: Path, root: Path) -> Codebase:
    records = git.records(folder, "ls-files", "--stage") if git.toplevel(folder) else []
    return Codebase(
        folder,
        root,
        rules=[layout.default_rules for layout in rsi_hosts.layouts()],
        submodules=[record.partition("\t")[2] for record in records if record.startswith("160000")],
        is_ignored=lambda path: git.ask(path.parent, "check-ignore", "--quiet", path.name) is not None,
    )
