"""A Makefile's own way to check the project, which beats any guess of ours."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from rsi_core.detect.findings import Proposal, searchable
from rsi_core.judging import makefiles
from rsi_core.judging.makefiles import JUSTFILES, MAKEFILES

TARGETS = ("check", "test", "tests")


def verifier(folder: Path) -> Proposal | None:
    wanted = [target for target in TARGETS if target in recipes(folder)][:2]
    if not wanted:
        return None
    # `check` is the test suite in some projects and only a linter in others. Make runs no target twice.
    return Proposal(f"make {' '.join(wanted)}", f"{_name(folder)} has a rule for {' and '.join(wanted)}")


def recipes(folder: Path, runner: str = "make") -> dict[str, str]:
    """Each target of make or just as shell source, roughly. Asking make would run the Makefile's `$(shell …)` calls."""
    name = _name(folder, MAKEFILES if runner == "make" else JUSTFILES)
    statements = makefiles.parse(searchable(folder / name) if name else "")
    values, found = makefiles.values(statements), defaultdict[str, str](str)
    for rule in (each for each in statements if each.kind == "rule"):
        first = f"{runner} {rule.value}\n" if rule.value else ""
        for target in rule.names:
            found[target] += makefiles.as_shell(f"{first}{rule.recipe}\n", values)
    return dict(found)


def _name(folder: Path, names: Sequence[str] = MAKEFILES) -> str | None:
    # The folder is listed, because a disk that ignores case would find the file under any spelling.
    present = {path.name for path in folder.iterdir()}
    return next((name for name in names if name in present), None)
