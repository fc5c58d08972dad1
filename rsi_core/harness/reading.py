"""Reading a surface from a folder: all that the host loads there, and nothing that holds secrets."""

import os
import posixpath
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import count
from pathlib import Path, PurePosixPath

from rsi_core.errors import TooLarge
from rsi_core.harness import extent, file_names, host_settings, imports
from rsi_core.harness.host_settings import Values
from rsi_core.harness.layout import Layout, is_suite
from rsi_core.harness.surface import File, Surface
from rsi_core.limits import MAX_REPEATED_PATHS, MAX_SURFACE_BYTES, MIB
from rsi_core.repositories.snapshot import inside
from rsi_core.settings import places
from rsi_core.text import one_line


class Reader:
    def __init__(self, root: Path, subdir: str, layout: Layout) -> None:
        self._root, self._folder, self._layout = root.resolve(), (root / subdir).resolve(), layout
        self._is_guarded = host_settings.guarded(layout, self._root, subdir)
        self._files: dict[str, File] = {}
        self._reals: set[str] = set()
        self._links: dict[str, str | None] = {}
        self._reached: set[Path | None] = set()
        self._visits, self._size = count(1), 0
        # The files and folders that the harness itself has named, whether they exist or not.
        self.named: set[str] = set()

    def read(self, nested: Iterable[str], documents: Collection[str] = ()) -> Surface:
        """The `documents` are taken even if nothing imports them."""
        layout = self._layout
        for parent in {posixpath.dirname(top) for top in layout.surface_tops} - self._lent_parents():
            self._follow(parent)
        settings = self._settings()
        tops = {top: component for component in layout.places for top in layout.tops(component)}
        for top in tops.keys() - layout.tops("settings"):
            self._take(top, self._is_hook_file if tops[top] == "hook" else bool)

        rules = self._root_rules(settings)
        for path in rules[:1]:
            self._take(path)
        for path in (*rules[1:], *layout.nested_read(list(filter(self._exists, nested)), rules)):
            self._take_named(path, bool)
        for top in extent.borrowed(layout, settings):
            self._take_named(top, extent.is_resource)
        for script in extent.hook_scripts(layout, settings):
            self._take_hook(script)
        starts = Surface(layout=layout, rules=(*rules, "")[0], files=self._files).importing()
        imports.reached(starts, layout.import_depth, self._imported)
        for path in documents:
            self._imported(path)

        found = Surface(layout=layout, files=dict(sorted(self._files.items())), links=self._links)
        return found.model_copy(update={"rules": self._edited(found, rules)})

    def _lent_parents(self) -> set[str]:
        """A link in the place of another agent's folder matters only if the host finds something there."""
        layout = self._layout
        own = {posixpath.dirname(top) for component in layout.places for top in layout.tops(component)}
        return set(map(posixpath.dirname, layout.borrowed)) - own

    def _settings(self) -> list[Values]:
        found = []
        for name in self._layout.tops("settings"):
            real = self._follow(name)
            if real and real.is_file() and (data := host_settings.shareable(self._layout, name, real)):
                self._files[name] = File(data=data)
                found.append(host_settings.parse(name, data) or {})
        return found

    def _root_rules(self, settings: list[Values]) -> list[str]:
        fallbacks = extent.fallback_rules(self._layout, settings)
        self.named.update(fallbacks)
        return self._layout.rules_read(self._exists) or list(filter(self._exists, fallbacks))[:1]

    def _edited(self, surface: Surface, read: list[str]) -> str:
        """The rules file that gets new rules. A file that imports another of the host's names only points there."""
        layout = self._layout
        shared = [path for path in read if path not in layout.personal_rules]
        imported = [path for path in surface.with_imports(read) if path not in read]
        pointed_to = [path for path in imported if path in layout.rules_names]
        # Beside a personal file, a new rules file could hide from the team the one that they read.
        hides = any(self._exists(name) for name in layout.rules_names if name not in read)
        # The first rules file at the root could hide those of the folders below.
        nested = [path for path in surface.files if layout.nested_folder(path)]
        new = (layout.default_rules, *layout.rules_names)
        harmless = (name for name in new if layout.nested_read(nested, [name]) == nested)
        return (*pointed_to, *shared, *(read if hides else ()), *harmless, layout.default_rules)[0]

    def _exists(self, path: str) -> bool:
        """Whether the file exists with this very spelling, even on a file system that ignores case."""
        file = self._folder / path
        return os.path.isfile(file) and file.name in os.listdir(file.parent)

    def _imported(self, path: str) -> str | None:
        if path not in self._files and extent.is_importable(self._layout, path):
            self._take_named(
                path, lambda each: each == path and extent.is_importable(self._layout, self._real(path))
            )
        return self._files[path].text if path in self._files else None

    def _real(self, path: str) -> str:
        return os.path.relpath(os.path.realpath(self._folder / path), self._folder)

    def _is_hook_file(self, path: str) -> bool:
        return all(extent.is_hook_file(self._layout, each) for each in (path, self._real(path)))

    def _take_hook(self, script: str) -> None:
        """A script in a folder of its own may need the programs beside it."""
        if not os.path.isdir(self._folder / script):
            self._take_named(script, self._is_hook_file)
        if (folder := posixpath.dirname(script)) != self._layout.folder and file_names.is_program(script):
            self._take_named(folder, lambda path: self._is_hook_file(path) and file_names.is_program(path))

    def _take_named(self, top: str, wanted: Callable[[str], object]) -> None:
        """Take what lies outside the fixed places, unless the surface has that file under another name."""
        if not Path(os.path.normpath(self._folder / top)).is_relative_to(self._root):
            return
        self.named.add(top)
        links = dict(self._links)
        for parent in PurePosixPath(top).parents[:-1]:
            self._follow(str(parent))
        taken = self._take(top, lambda path: wanted(path) and self._real(path) not in self._reals)
        # A link counts only on the way to a file that is taken.
        ways = {str(way) for path in taken for way in (path, *PurePosixPath(path).parents)}
        self._links = links | {link: target for link, target in self._links.items() if link in ways}

    def _take(self, top: str, wanted: Callable[[str], object] = bool) -> list[str]:
        paths = [path for path in self._walk(top, ()) if path not in self._files and wanted(path)]
        self._size += sum((self._folder / path).stat().st_size for path in paths)
        if self._size > MAX_SURFACE_BYTES:
            raise TooLarge(
                f"The harness files take {self._size // MIB:,} MiB, and the limit is "
                f"{MAX_SURFACE_BYTES // MIB} MiB. Move large assets out of {one_line(top, 200)}."
            )
        self._files |= {path: self._file(path) for path in paths}
        self._reals.update(map(self._real, paths))
        return paths

    def _file(self, path: str) -> File:
        file, layout = File.at(self._folder / path), self._layout
        if not host_settings.is_subagent(layout, path):
            return file
        return file.model_copy(update={"data": host_settings.without_logins(layout, path, file.data)})

    def _walk(self, path: str, above: tuple[Path, ...]) -> Iterator[str]:
        real = self._follow(path)
        if real is None or any(folder.is_relative_to(real) for folder in above):
            return
        if os.path.isfile(real):
            if not self._is_withheld(path, real):
                yield path
        elif os.path.isdir(real):
            for name in sorted(os.listdir(real)):
                if not file_names.is_off_surface(name):
                    yield from self._walk(f"{path}/{name}", (*above, real))

    def _is_withheld(self, path: str, real: Path) -> bool:
        """Whether a link makes it the host's settings, or leads to a file with secrets or to one of rsi's own."""
        if self._is_guarded(real):
            return True
        if real == self._folder / path:
            return False
        is_own = is_suite(str(real)) or self._real(path) in map(self._real, (places.SETTINGS, places.SUITE))
        return is_own or file_names.is_off_surface(real.name)

    def _follow(self, path: str) -> Path | None:
        if (real := inside(self._root, self._folder / path)) == self._folder / path:
            return real
        self._reached.add(real)
        if next(self._visits) - len(self._reached) > MAX_REPEATED_PATHS:
            raise TooLarge(
                f"The harness's links lead to the same files more than {MAX_REPEATED_PATHS:,} times, as in "
                f"{one_line(path, 200)}. Remove links that lead to each other's folders."
            )
        if os.path.islink(self._folder / path):
            self._links[path] = os.path.relpath(real, self._folder) if real else None
        return real
