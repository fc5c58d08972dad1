"""What a project offers an agent: its files, its targets and scripts, and the programs around it."""

import difflib
import json
import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from rsi_core.harness.file_names import is_generated_or_private
from rsi_core.harness.guards.references.commands import TOOLS
from rsi_core.harness.guards.references.reference import Kind, Reference, is_file_name
from rsi_core.text import globs

_BUILTINS = re.compile(
    r"alias|bg|break|builtin|cd|command|continue|declare|dirs|disown|echo|eval|exec|exit|export|false|fg|getopts|hash"
    r"|history|jobs|kill|let|local|mapfile|popd|printf|pushd|pwd|read|readarray|readonly|return|set|shift|shopt|source"
    r"|test|time|trap|true|type|typeset|ulimit|umask|unalias|unset|wait|deactivate"
)
_OUTPUT_FOLDERS = {"build", "coverage", "dist", "htmlcov", "out", "target", "tmp", "venv"}
_MAKEFILE = re.compile(r"(?:GNUm|[Mm])akefile(?:\.\w+)?|.*\.(?:mk|make)")
_MAKEFILE_GENERATORS = {"CMakeLists.txt", "configure", "configure.ac", "Makefile.am", "Makefile.PL"}
_RULE = re.compile(r"^(?!\t)((?>\$[({][^)}\n]{0,500}[)}]|[^:=#\n])+?)&?::?(?!:*=)", re.M)
_VARIABLE = re.compile(r"\$[({][^)}]*[)}]+")
_RECIPE = re.compile(r"^(?:alias +|mod +|@)?([\w-]+)", re.M)
PROSE = (".md", ".mdc", ".rst")
_SUGGESTIONS = 4
_ALTERNATIVES = ({"npm", "pnpm", "yarn", "bun"}, {"python", "python3"}, {"pip", "pip3", "uv"})


@dataclass(frozen=True)
class Project:
    # Files, from the repository's root. `read` gives the text of one, or nothing.
    paths: Collection[str]
    read: Callable[[str], str]
    # The project's folder in the repository.
    subdir: str = ""
    # Files that exist as well, but are neither read nor suggested.
    unlisted: Collection[str] = ()
    # None if the programs were not listed. Then any program is taken to exist.
    programs: Collection[str] | None = None
    # What is known to work, since it has been run.
    seen: Collection[Reference] = ()

    def has(self, reference: Reference) -> bool:
        """A name counts wherever in the repository it is, since the advice may name its working folder in prose."""
        kind, name = reference.key
        if any(each.key == reference.key for each in self.seen):
            return True
        if kind == "path":
            return self._has_path(name) or (reference.kind == "path" and self._may_be_no_file(reference.name))
        if kind == "program":
            return self._has_program(name)
        if kind == "target":
            return self._has_target(name)
        installed = kind == "package script" and name in (self.programs or ()) and bool(TOOLS.fullmatch(name))
        return installed or name in self._names(kind)

    def nearest(self, reference: Reference) -> list[str]:
        kind, name = reference.key
        if kind == "path":
            return self._nearest_paths(name)
        if kind == "program":
            programs = set(self.programs or ())
            others = [each for group in _ALTERNATIVES if name in group for each in sorted(group & programs)]
            return others or difflib.get_close_matches(name, programs, _SUGGESTIONS, 0.8)
        return difflib.get_close_matches(name, self._names(kind), _SUGGESTIONS, 0)

    def _has_path(self, path: str) -> bool:
        parts = path.split("/")
        if any(map(is_generated_or_private, parts)) or (
            parts[0] in _OUTPUT_FOLDERS and not self._exists(parts[0])
        ):
            return True
        return self._exists(path) or self._is_ignored(path)

    def _exists(self, path: str) -> bool:
        """Whether it is the end of some path, a folder in one, or a module's name without its extension."""
        endings = ("\n", "/") if is_file_name(path) else ("\n", "/", ".")
        return any(f"/{path}{ending}" in self._listing for ending in endings)

    @cached_property
    def _listing(self) -> str:
        return "".join(f"/{path}\n" for path in (*self.paths, *self.unlisted))

    def _is_ignored(self, path: str) -> bool:
        places = {path, posixpath.join(self.subdir, path)}
        for folder, spec in self._ignore_files:
            inner = [place.removeprefix(folder) for place in places if place.startswith(folder)]
            if any(spec.match_file(each) or spec.match_file(f"{each}/") for each in inner):
                return True
        return False

    @cached_property
    def _ignore_files(self) -> list[tuple[str, globs.Spec]]:
        """Each with its folder."""
        files = self._files(re.compile(r"\.gitignore"))
        return [(file.removesuffix(".gitignore"), globs.spec(text.splitlines())) for file, text in files]

    def _may_be_no_file(self, word: str) -> bool:
        """`origin/main` and `text/html` are no paths, and a name in the code may be a file that it writes."""
        top, _, rest = word.partition("/")
        in_project = f"/{posixpath.join(self.subdir, top)}/" in self._listing
        # Editors see the project under `project/`, and the agent does not.
        is_path = (
            is_file_name(word)
            or word.endswith("/")
            or in_project
            or (top == "project" and self._exists(rest))
        )
        return not is_path or self._is_in_code(word.rstrip("/"))

    def _has_program(self, name: str) -> bool:
        if self.programs is None or name in self.programs or _BUILTINS.fullmatch(name):
            return True
        # Any other word may be a skill, a target, a subcommand or a function.
        return not TOOLS.fullmatch(name) and (self._exists(name) or self._is_in_code(name))

    def _is_in_code(self, name: str) -> bool:
        return any(self._mentions(self.read(path), name) for path in self.paths if not path.endswith(PROSE))

    @staticmethod
    def _mentions(text: str, name: str) -> bool:
        return name in text and bool(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text))

    def _has_target(self, name: str) -> bool:
        makefiles = "\n".join(text for _, text in self._files(_MAKEFILE))
        included = re.findall(r"^include +(.+)", makefiles, re.M)
        if (
            re.search(r"\$\(eval |^\.DEFAULT *:", makefiles, re.M)
            or not all(self._exists(posixpath.basename(file)) for line in included for file in line.split())
            or any(f"/{name}\n" in self._listing for name in _MAKEFILE_GENERATORS)
        ):
            return True
        for target in self._targets:
            pattern = _VARIABLE.sub("*", target).replace("%", "*")
            # A variable can stand for any target, but its value is then written somewhere in the file.
            if name in makefiles.split() if pattern == "*" and target != "%" else fnmatchcase(name, pattern):
                return True
        return False

    @cached_property
    def _targets(self) -> set[str]:
        texts = (text.replace("\\\n", " ") for _, text in self._files(_MAKEFILE))
        rules = (_VARIABLE.sub("$(_)", rule) for text in texts for rule in _RULE.findall(text))
        return {target for rule in rules for target in rule.split()}

    def _names(self, kind: Kind) -> set[str]:
        if kind == "target":
            return {target for target in self._targets if re.fullmatch(r"\w[\w./-]*", target)}
        if kind == "recipe":
            justfiles = self._files(re.compile(r"\.?[Jj]ustfile|.*\.just"))
            return {name for _, text in justfiles for name in _RECIPE.findall(text)}
        names = set()
        for _, text in self._files(re.compile(r"package\.json")):
            with suppress(ValueError, LookupError, TypeError, RecursionError):
                names |= {*json.loads(text)["scripts"]}
        return names

    def _files(self, name: re.Pattern[str]) -> Iterator[tuple[str, str]]:
        if name not in self._named:
            self._named[name] = [path for path in self.paths if name.fullmatch(path.rpartition("/")[2])]
        return ((path, self.read(path)) for path in self._named[name])

    @cached_property
    def _named(self) -> dict[re.Pattern[str], list[str]]:
        return {}

    def _nearest_paths(self, path: str) -> list[str]:
        """Those with a similar name first, and then others in the same folder."""
        top = posixpath.join(self.subdir, "")
        files = sorted(each.removeprefix(top) for each in self.paths if each.startswith(top))
        by_name: dict[str, list[str]] = {}
        for each in (*files, *sorted(set(map(posixpath.dirname, files)))):
            by_name.setdefault(posixpath.basename(each), []).append(each)
        folder, name = posixpath.split(path)
        similar = [
            each for close in difflib.get_close_matches(name, by_name, 3, 0.7) for each in by_name[close]
        ]
        beside = [each for each in files if posixpath.dirname(each) == folder]
        closest = difflib.get_close_matches(path, beside, _SUGGESTIONS, 0 if folder else 0.5)
        return list(dict.fromkeys([*similar, *closest]))[:_SUGGESTIONS]
