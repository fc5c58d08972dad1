"""Which of a project's files make up the judge of a check: its tests, its runner's settings and its scripts."""

import fnmatch
import posixpath
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from rsi_core.judging import names, parts
from rsi_core.judging.files import Files, hops, join, parents, text_of
from rsi_core.judging.route.commands import follow
from rsi_core.settings.schema import FORBIDDEN_GLOBS, Settings
from rsi_core.text import globs

# An agent may have good reason to add to a test, but not to change one of the runner's files.
Role = Literal["test", "runner"]

_RUNNER_MODULES = names.listed("pytest _pytest pluggy py iniconfig packaging pygments nose2 coverage tox nox")
_PYTEST_SETTINGS = ("pytest.ini", ".pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini")
_HOLDS_TESTS = re.compile(r"(?:.*/)?(?:testing|checks|qa|specs?|integration|acceptance|verification)/?")
_JAVASCRIPT_SETTINGS = re.compile(r"package\.json|\.mocharc.*|(jest|vitest|vite)\.config\.\w+")
_LOADED_FIRST = re.compile(
    r"""\b(?:setupFiles\w*|globalSetup|globalTeardown|testEnvironment|testRunner|file)["']?\s*:\s*(\[[^\]]*\]|.*)"""
    r"""|\brequire["']?\s*:\s*(\[[^\]]*\]|.*)"""
)


@dataclass(frozen=True)
class Rules:
    command: str
    # The project's folder within the repository.
    subdir: str = ""
    # Further patterns for the judge's files. One that begins with `!` gives a file to the agent.
    globs: Sequence[str] = ()
    # A task's patterns for its own tests.
    check_files: Sequence[str] = ()

    @classmethod
    def of(cls, command: str, settings: Settings, subdir: str, check_files: Sequence[str] = ()) -> "Rules":
        """The default `forbiddenGlobs` apply only to editors, since they match files that a task may need changed."""
        own = () if settings.forbidden_globs == FORBIDDEN_GLOBS else settings.forbidden_globs
        return cls(command, subdir, own, check_files)


class Judge:
    def __init__(self, rules: Rules, files: Files) -> None:
        """`files` are those that the check would have if the agent had done nothing."""
        self._files, self._subdir = files, rules.subdir
        self._globs, self._checks = map(globs.spec, (rules.globs, rules.check_files))
        self.route = follow(rules.command, files, rules.subdir)
        self._on_route = _any_of(self.route.paths)
        self._configured = _any_of(set(self._configured_tests()))

    def role(self, path: str) -> Role | None:
        """The role of a file that belongs wholly to the judge. None for the agent's files and for shared ones."""
        own = self._relative(path)
        if path.startswith(posixpath.join(self._subdir, "")) and self._checks.match_file(own):
            return "test" if names.is_test(own) or not self._affects_runner(path) else "runner"
        if (listed := self._listed(path)) is False:
            return None
        if names.is_runner_setting(own, self.route.programs):
            return "runner"
        if names.is_test(own) or self._configured.match(path) or path in self._linked:
            return "test"
        return "runner" if listed or self._affects_runner(path) else None

    def restorer(self, path: str) -> parts.Restorer | None:
        """For a file that the judge shares with the agent."""
        return None if self._listed(path) is False else parts.restorer(path, self.route)

    @property
    def scripts(self) -> list[str]:
        """The files on the command's route that no name marks as tests."""
        on_route = filter(self._on_route.match, self._files)
        return sorted(path for path in on_route if self.role(path) == "runner" and not path.startswith("."))

    def _relative(self, path: str) -> str:
        """The path from the project's folder, since that folder may itself have a name like `e2e`."""
        return path.removeprefix(f"{self._subdir}/")

    def _listed(self, path: str) -> bool | None:
        said = (self._globs.check_file(each).include for each in (self._relative(path), path))
        return next((each for each in said if each is not None), None)

    def _affects_runner(self, path: str) -> bool:
        is_new = path not in self._files
        return (
            bool(self._on_route.match(path))
            or names.is_runner_setting(self._relative(path), self.route.programs)
            or (is_new and (self._shadows(path) or self._hides_tests(path)))
        )

    def _shadows(self, path: str) -> bool:
        """Python would import it in place of the runner, or of a module that the runner uses."""
        for root in self.route.import_roots:
            if path.startswith(top := posixpath.join(root, "")):
                name = path.removeprefix(top)
                module = re.fullmatch(r"(\w+)(?:/__(?:init|main)__)?(?:\.py|(?:\.[\w-]+)?\.so)?", name)
                taken = (sys.stdlib_module_names, _RUNNER_MODULES, self.route.programs)
                if module and "." in name and any(module[1] in each for each in taken):
                    return f"{top}__init__.py" not in self._files or root == self._subdir
                if re.match(r"[^/]+\.dist-info/", name):
                    return True
        return False

    def _hides_tests(self, path: str) -> bool:
        """`go test ./...` does not enter a folder that is a module of its own."""
        folder = posixpath.join(posixpath.dirname(path), "")
        if posixpath.basename(path) != "go.mod" or folder == posixpath.join(self._subdir, ""):
            return False
        return any(each.startswith(folder) and each.endswith("_test.go") for each in self._files)

    def _configured_tests(self) -> Iterator[str]:
        """Patterns for what the runner's settings name as tests, or load before them."""
        for folder in {self._subdir, *parents(self._subdir), ""}:
            text = "\n".join(text_of(self._files, join(folder, name)) for name in _PYTEST_SETTINGS)
            for pattern in set(_words_of("python_files", text)) - {"*.py"}:
                yield from (pattern, f"*/{pattern}") if pattern.endswith(".py") else ()
            # These may also name the sources, for their doctests.
            for name in filter(_HOLDS_TESTS.fullmatch, _words_of("testpaths", text)):
                yield f"{join(folder, name)}/*"
        for path in self._files:
            folder, _, name = path.rpartition("/")
            if folder == self._subdir and _JAVASCRIPT_SETTINGS.fullmatch(name):
                text = text_of(self._files, path)
                if name == "package.json":
                    # Elsewhere in a manifest, `require` names the package's own entry point.
                    sections = re.split(r'"(?:jest|mocha|ava)"\s*:\s*\{', text)[1:]
                    text = "".join(sections).partition("\n  }")[0]
                for value in map("".join, _LOADED_FIRST.findall(text)):
                    for word in re.findall(r"[\w./-]+\.[cm]?[jt]sx?\b", value.replace("<rootDir>", ".")):
                        yield join(folder, word)

    @cached_property
    def _linked(self) -> set[str]:
        """The targets of tests that are links. A source file that tests merely link to stays the agent's."""
        tests = (path for path, file in self._files.items() if file.link and "node_modules/" not in path)
        return {
            hop
            for path in tests
            if names.is_test(self._relative(path))
            and (names.is_test_program(path) or not names.is_code(path))
            for hop in hops(self._files, path)
            if hop in self._files and (names.is_test_program(path) or not names.is_code(hop))
        }


def _words_of(key: str, settings: str) -> list[str]:
    """The value may go on in indented lines, in TOML as in an INI file."""
    values = re.findall(rf"^{key}\s*=(.*(?:\n[ \t].*)*)", settings, re.M)
    return re.findall(r"[\w*./-]+", " ".join(values))


def _any_of(patterns: set[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, sorted(patterns))) or "(?!)")
