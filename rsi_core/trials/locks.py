"""Running today's `setup` on a commit that is older than the files which it needs."""

import posixpath
import re
from collections.abc import Collection

from rsi_core.judging.names import LOCK_FILES

# The same installers, where they may choose the versions themselves.
_UNLOCKED = {
    r"\bnpm (?:ci|clean-install)\b": "npm install --no-package-lock",
    r"\b(pnpm\b[^;&|\n]*) --frozen-lockfile\b": r"\1 --no-frozen-lockfile",
    r"\b(yarn\b[^;&|\n]*) --immutable(?![\w-])": r"\1 --no-immutable",
    r" --(?:frozen-lockfile|frozen|locked|deployment|deploy)(?![\w-])": "",
}


def missing(setup: str, today: Collection[str], then: Collection[str], subdir: str) -> list[str]:
    """The files that `setup` may need and the commit lacks: lock files, and those that the command names."""
    named = {posixpath.normpath(posixpath.join(subdir, word)) for word in re.findall(r"[\w./-]+", setup)}
    folders = [subdir.split("/")[:depth] for depth in range(subdir.count("/") + 2)]
    locks = {posixpath.join("", *folder, name) for folder in folders for name in LOCK_FILES}
    return sorted(path for path in named | locks if path in today and path not in then)


def adapted(setup: str, lacking: Collection[str]) -> str:
    if LOCK_FILES.isdisjoint(map(posixpath.basename, lacking)):
        return setup
    for locked, unlocked in _UNLOCKED.items():
        setup = re.sub(locked, unlocked, setup)
    return setup


def explain(lacking: Collection[str]) -> str:
    return (
        f"The task's commit has no {' or '.join(lacking)}, which today's \"setup\" may need. Use a later commit, "
        'or have "setup" do without where it is missing.'
    )
