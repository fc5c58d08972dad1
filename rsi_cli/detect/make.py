"""A Makefile's own way to check the project, which beats any guess of ours."""

import re
from collections import defaultdict
from pathlib import Path

from rsi_cli.detect.findings import Proposal, searchable

# In the order that make tries them.
MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
TARGETS = ("check", "test", "tests")
_RULE = re.compile(
    r"^(?!\t)([^#:=\n]+):(?!:*=):?([^#;\n]*);?(.*(?:\n(?:\t.*|#.*|if.*|else.*|endif.*|$))*)", re.M
)
_VARIABLE = re.compile(r"^(\w+)[ \t]*[:?]*=[ \t]*(.*)", re.M)


def verifier(folder: Path) -> Proposal | None:
    wanted = [target for target in TARGETS if target in recipes(folder)][:2]
    if not wanted:
        return None
    # `check` is the test suite in some projects and only a linter in others. Make runs no target twice.
    return Proposal(f"make {' '.join(wanted)}", f"{_name(folder)} has a rule for {' and '.join(wanted)}")


def recipes(folder: Path) -> dict[str, str]:
    """Each target as shell source, roughly. Asking make itself would run the Makefile's `$(shell …)` calls."""
    name = _name(folder)
    text = searchable(folder / name).replace("\\\n", " ") if name else ""
    values = dict(_VARIABLE.findall(text)) | {"MAKE": "make"}
    found: dict[str, str] = defaultdict(str)
    for targets, prerequisites, recipe in _RULE.findall(text):
        source = f"make {prerequisites}\n" if prerequisites.strip() else ""
        source += re.sub(r"(?m)^\s*[@+-]*", "", re.sub(r"(?m)^(if|else|endif).*", "", recipe))
        source = re.sub(r"\$[({](\w+)[)}]", lambda use: values.get(use[1], ""), source)
        for target in targets.split():
            found[target] += f"{source}\n"
    return dict(found)


def _name(folder: Path) -> str | None:
    # Listed, because probing for names would misspell the file on a disk that ignores case.
    present = {path.name for path in folder.iterdir()}
    return next((name for name in MAKEFILES if name in present), None)
