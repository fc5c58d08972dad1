"""A Makefile's own way to check the project, which beats any guess of ours."""

import re
from pathlib import Path

from rsi_cli.detect.findings import Proposal, searchable

# In the order that make tries them.
MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
TARGETS = ("check", "test", "tests")
_RULE = re.compile(r"^(?!\t)([^#:=\n]+):(?!:*=)", re.MULTILINE)


def verifier(folder: Path) -> Proposal | None:
    # Listed, because probing for names would misspell the file on a disk that ignores case.
    present = {path.name for path in folder.iterdir()}
    name = next((name for name in MAKEFILES if name in present), None)
    if name is None:
        return None
    text = searchable(folder / name)
    defined = {target for targets in _RULE.findall(text) for target in targets.split()}
    wanted = [target for target in TARGETS if target in defined][:2]
    if not wanted:
        return None
    # `check` is the test suite in some projects and only a linter in others. Make runs no target twice.
    return Proposal(f"make {' '.join(wanted)}", f"{name} has a rule for {' and '.join(wanted)}")
