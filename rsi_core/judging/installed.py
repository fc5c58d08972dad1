"""What `setup` installed in the project's folder, and what tools cache there."""

import posixpath
import re
from collections.abc import Collection
from functools import cached_property

from rsi_core.judging.files import Files, join, parents

_CACHE = re.compile(
    r"(?:^|/)(?:__pycache__|\.(?:pytest|mypy|ruff)_cache|\.hypothesis|\.(?:zig-)?cache|\.turbo|\.nx|\.gradle|\.nyc_output"
    r"|node_modules/\.(?:vite\w*|tmp)|[^/]+\.egg-info)/|\.py[co]$|\.tsbuildinfo$"
    r"|(?:^|/)(?:\.eslintcache|\.testmondata|CTestTestfile\.cmake)$|(?:^|/)(?:bin|obj)/(?:Debug|Release)/net[^/]*/"
)
# Where a build tool keeps compiled tests and what it remembers of them. It builds them again as it tests.
_BUILT = {
    "Cargo.toml": ({"cargo"}, "target"),
    "pom.xml": ({"mvn", "mvnw"}, "target"),
    "build.sbt": ({"sbt"}, "target"),
    "build.gradle": ({"gradle", "gradlew"}, "build"),
    "build.gradle.kts": ({"gradle", "gradlew"}, "build"),
    "mix.exs": ({"mix"}, "_build"),
    "Package.swift": ({"swift"}, ".build"),
}
_BY_NAME = re.compile(
    r"(?:.*?/)??(?:node_modules|\.venv|\.tox|\.nox|__pypackages__|\.bundle|vendor/bundle|\.yarn)(?=/)"
)
# Marker files, which show that an installer filled their folder.
_MARK = re.compile(
    r"(.+?)/(?:pyvenv\.cfg|conda-meta/history|[^/]+\.dist-info/RECORD|(?<=vendor/)autoload\.php)"
)
_PACKAGE = re.compile(r"(?:node_modules|site-packages)/((?:@[^/]+/)?[^/.][^/]*)")
_STARTUP = re.compile(r"\.pth$|(?:^|/)(?:site|user)customize\b")
# Installers write these again whenever they run.
_BOOKKEEPING = re.compile(
    r"\.dist-info/|/__editable__|/_[\w-]+\.pth$|node_modules/\.[^/]+$|/\.lock$|\.egg-link$"
)
# Patterns for the files in a home folder that change how a runner behaves.
HOME_SETTINGS = (
    *(".npmrc", ".yarnrc*", ".node_modules/*", ".config/go/env", ".cargo/config*", ".rspec", ".mavenrc"),
    *(".gradle/init.*", ".local/lib/python*/site-packages/*customize.py"),
)


class Installed:
    def __init__(
        self, start: Files, changed: Collection[str], programs: Collection[str], subdir: str
    ) -> None:
        """`start` is the workspace after `setup`, and `programs` are those that the check runs."""
        self._start, self._subdir = start, subdir
        outside = [path for path in start if not _BY_NAME.match(path)]
        # A marker that the agent put into one of the project's own folders does not make that an installation.
        own = {folder for path in outside for folder in parents(path)}
        self._folders = (_marked(outside) | (_marked(changed) - own)) - {subdir, *parents(subdir)}
        self._built = {
            join(posixpath.dirname(path), found[1])
            for path in outside
            if (found := _BUILT.get(posixpath.basename(path))) and not found[0].isdisjoint(programs)
        }

    def is_cache(self, path: str) -> bool:
        return bool(_CACHE.search(path)) or not self._built.isdisjoint(parents(path))

    def holds(self, path: str) -> bool:
        return bool(_BY_NAME.match(f"{path}/")) or not self._folders.isdisjoint(parents(path))

    def is_own_copy(self, path: str) -> bool:
        """Whether it belongs to the project's own Python package, which the agent may have installed again."""
        name = _package_of(path)
        tops = (join(self._subdir, f"{top}{name}/__init__.py") for top in ("", "src/"))
        return "site-packages/" in path and any(top in self._start for top in tops)

    def is_new_package(self, path: str) -> bool:
        """Whether it belongs to a package that was nowhere before, and that no runner loads automatically."""
        name = _package_of(path)
        is_hook = _STARTUP.search(path) or path.endswith("/entry_points.txt")
        return bool(name) and name not in self.packages and not is_hook

    @cached_property
    def packages(self) -> set[str]:
        return {name.removesuffix(".py") for path in self._start for name in _PACKAGE.findall(path)}

    def affects_runner(self, path: str) -> bool:
        """For a file in an installation that the agent added or changed."""
        is_hook = bool(_STARTUP.search(path)) or (
            path not in self._start and _package_of(path) in self.packages
        )
        return (is_hook or path in self._start) and not _BOOKKEEPING.search(path)


def _package_of(path: str) -> str:
    found = _PACKAGE.search(path)
    return found[1].removesuffix(".py") if found else ""


def _marked(paths: Collection[str]) -> set[str]:
    return {found[1] for path in paths if (found := _MARK.fullmatch(path))}
