"""The route found so far, and resolving the paths that commands name."""

import fnmatch
import posixpath
import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal

from rsi_core.judging.files import Files, hops, join, parents
from rsi_core.text.shell_syntax import base_name

SETTING_OPTION = re.compile(
    r"-[cr]|--(config(-file)?|rcfile|require|import|loader|preload|setup\w*|opts|env-file)"
)
FOLDER_OPTION = re.compile(r"-C|--(directory|prefix|cwd|dir)")
CHECKS = re.compile(
    r"(?i)(?<![a-z])((run|unit|self|pre|post)?(tests?|checks?)|verif(y|ier)|ci|lint|specs?|grader?|judge|asserts?"
    r"|smoke|e2e|qa)(?![a-z])"
)
_BUILDS = re.compile(
    r"(?i)(?<![a-z])((pre|post|re)?build|gen|generate|codegen|compile|bundle|configure|setup|install|deps|migrate"
    r"|all|dist|clean)(?![a-z])"
)

# What a script takes from a command that it runs.
Use = Literal["status", "output", "substituted", "sourced"]


@dataclass
class Route:
    # Patterns for the scripts, settings and folders that judge, whether or not they exist.
    paths: set[str] = field(default_factory=set)
    programs: set[str] = field(default_factory=set)
    # Where Python looks for a module before it looks among the installed ones.
    import_roots: set[str] = field(default_factory=set)
    # By the file that defines them: the package scripts and make's targets that judge, and those targets' variables.
    tasks: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    variables: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))


@dataclass(frozen=True)
class Place:
    # The working folders so far, the latest first. A `cd` may have been in a subshell, so the others still count.
    folders: tuple[str, ...]
    depth: int = 0
    in_test: bool = False

    def enter(self, folder: str) -> "Place":
        return replace(self, folders=tuple(dict.fromkeys((folder, *self.folders))))

    @property
    def deeper(self) -> "Place":
        return replace(self, depth=self.depth + 1)


class Walk(ABC):
    def __init__(self, files: Files, builds_judge: bool) -> None:
        self.files, self._builds_judge, self.route = files, builds_judge, Route()
        self._folders = {"", *(folder for path in files for folder in parents(path))}
        # Whether each piece of shell code judges, by its text and its working folder.
        self.followed: dict[tuple[str, str], bool] = {}

    @abstractmethod
    def shell(self, source: str, place: Place, script: str = "") -> bool:
        """Follows shell code. `script` is the file that holds it."""

    @abstractmethod
    def command(self, words: Sequence[str], place: Place, use: Use) -> bool: ...

    def may_judge(self, name: str) -> bool:
        return self._builds_judge or not _BUILDS.search(name)

    def protect(self, paths: Sequence[str], place: Place) -> None:
        for path in (hop for each in paths for hop in hops(self.files, each)):
            self.route.paths.add(re.sub(r"[\[?*]", r"[\g<0>]", path))
            folder = posixpath.dirname(path)
            if CHECKS.fullmatch(base_name(folder)) and folder != place.folders[-1]:
                self.route.paths.add(f"{folder}/*")

    def candidates(self, word: str, place: Place) -> list[str]:
        """The paths that a word may name. After an unknown variable, it may begin in any working folder or the root."""
        if "$" in word:
            if not (tail := re.sub(r".*\$(\(.*\)|\{.*\}|\w+)/?", "", word)) or "$" in tail:
                return []
            return [join(folder, tail) for folder in (*place.folders, "")]
        if word.startswith("/"):
            return [join("", word.lstrip("/"))]
        return [join(folder, word) for folder in place.folders]

    def existing(self, word: str, place: Place, endings: Sequence[str] = ()) -> list[str]:
        for path in self.candidates(word, place):
            if "*" in path and (found := fnmatch.filter(self.files, path)):
                return [each for each in found if "**" in path or each.count("/") == path.count("/")]
            for each in (path + ending for ending in ("", *endings)):
                if hops(self.files, each)[-1] in self.files:
                    return [each]
        return []

    def folder(self, word: str, place: Place) -> str:
        return next(
            (path for path in self.candidates(word, place) if path in self._folders), place.folders[0]
        )


def follow_all(judged: Iterable[bool]) -> bool:
    """Like `any`, but without stopping early, since following a command adds to the route."""
    return any(list(judged))


def option_values(words: Sequence[str], option: re.Pattern[str]) -> Iterator[str]:
    for before, word in pairwise(["", *words]):
        if option.fullmatch(before):
            yield word
        elif option.fullmatch(word.partition("=")[0]) and "=" in word:
            yield word.partition("=")[2]
