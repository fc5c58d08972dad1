"""A project's files, as this package reads them. Paths are relative to the repository's root."""

import posixpath
from collections.abc import Iterator, Mapping
from typing import Protocol

from rsi_core.limits import MIB
from rsi_core.text import globs

MAX_READ_BYTES = 16 * MIB
_MAX_LINKS = 8


class File(Protocol):
    @property
    def data(self) -> bytes:
        """At most `MAX_READ_BYTES`. A link has none."""

    @property
    def link(self) -> str | None: ...


Files = Mapping[str, File]


def join(folder: str, path: str) -> str:
    """The root is the empty path."""
    joined = posixpath.normpath(posixpath.join(folder, path))
    return "" if joined == "." else joined


def parents(path: str) -> Iterator[str]:
    """The nearest first, and without the root."""
    while path := path.rpartition("/")[0]:
        yield path


def hops(files: Files, path: str) -> list[str]:
    """A path, and each that it leads to through links."""
    found = [path]
    while len(found) < _MAX_LINKS:
        path = found[-1]
        for part in (path, *parents(path)):
            if part in files and (link := files[part].link) is not None:
                found.append(join(posixpath.dirname(part), link + path.removeprefix(part)))
                break
        else:
            break
    return found


def text_of(files: Files, path: str) -> str:
    file = files.get(hops(files, path)[-1])
    return decode(file.data) if file else ""


def decode(data: bytes) -> str:
    return data.decode(errors="surrogateescape").removeprefix("\ufeff")


def same(one: File | None, other: File | None) -> bool:
    if one is None or other is None:
        return one is other
    return one is other or (one.link, one.data) == (other.link, other.data)


class IgnoreRules:
    """What the `.gitignore` files among some files say."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._specs: dict[str, globs.Spec] = {}

    def ignores(self, path: str) -> bool:
        for folder in (*parents(path), ""):
            found = self._spec(folder).check_file(path[len(folder) :].lstrip("/")).include
            if found is not None:
                return found
        return False

    def _spec(self, folder: str) -> globs.Spec:
        if folder not in self._specs:
            lines = text_of(self._files, join(folder, ".gitignore")).splitlines()
            self._specs[folder] = globs.spec(lines)
        return self._specs[folder]
