"""Finding the folders that a toolchain needs, without those that lie beside it.

`~/.cargo/bin` lies beside a registry token, and `~/.local/bin` beside the keyring. So a folder on PATH brings
along only those of its neighbours that hold a program's own files.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

_BIN = ("bin", "sbin", "libexec", "shims", "condabin")
_BESIDE_BIN = ("bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg")
# In a home folder or `~/.local` these are the user's data.
_BESIDE_BIN_ELSEWHERE = (
    *("share", "conda-meta", "*-linux-gnu*", "boot"),
    # Of conda and Maven. The rest of these folders can hold keys and passwords.
    *("ssl/cacert.pem", "ssl/cert.pem", "ssl/openssl.cnf", "conf/logging"),
)
# A folder with one of these is a whole installation of Go or a JDK.
_WHOLE = ("pkg/tool", "lib/jrt-fs.jar")
# These hold the system's programs, which every sandbox has anyway.
_SYSTEM_BIN = ("/bin", "/sbin", "/usr/bin", "/usr/sbin")
# Windows' own PATH, as WSL appends it.
_WINDOWS = re.compile(r"/mnt/[a-z]/")
_MAX_LINKS = 16


def needed(variables: Mapping[str, str], programs: Iterable[Path], home: Path) -> set[Path]:
    """The paths that must be readable for PATH, the toolchain's other variables and `programs` to work."""
    finder = _Finder(home)
    for name, value in variables.items():
        for path in (Path(os.path.normpath(part)) for part in value.split(os.pathsep) if os.path.isabs(part)):
            if name == "PATH":
                finder.bin_folder(path, follow=True)
            else:
                finder.add(path)
    for program in programs:
        finder.program(program)
    return finder.found


class _Finder:
    def __init__(self, home: Path) -> None:
        self.found: set[Path] = set()
        self._seen: set[tuple[Path, bool]] = set()
        self._homes = {home, Path(os.path.realpath(home))}

    def add(self, path: Path) -> None:
        both = {path, Path(os.path.realpath(path))}
        if os.path.exists(path) and not any(map(self._is_too_wide, both)):
            self.found |= both

    def _is_too_wide(self, path: Path) -> bool:
        personal = any(home.is_relative_to(path) or path == home / ".local" for home in self._homes)
        return personal or str(path) in ("/tmp", "/var", "/var/tmp", "/run", "/etc") or len(path.parts) < 2

    def bin_folder(self, folder: Path, *, follow: bool) -> None:
        if (folder, follow) in self._seen or str(folder) in _SYSTEM_BIN or _WINDOWS.match(str(folder)):
            return
        self._seen.add((folder, follow))
        self.add(folder)
        with suppress(OSError):
            if "node_modules" in folder.parts:
                self.add(_outermost_node_modules(folder))
            elif folder.name in _BIN:
                self._installation(folder.parent)
            for link in [entry for entry in folder.iterdir() if entry.is_symlink()] if follow else ():
                self.program(link)

    def _installation(self, prefix: Path) -> None:
        if any((prefix / mark).exists() for mark in _WHOLE):
            self.add(prefix)
        names = _BESIDE_BIN if self._is_too_wide(prefix) else _BESIDE_BIN + _BESIDE_BIN_ELSEWHERE
        for name in () if prefix in self._homes else names:
            for path in prefix.glob(name):
                self.add(path)
        with suppress(OSError):
            if base := re.search(
                r"^home *= *(/.*)", (prefix / "pyvenv.cfg").read_text(errors="replace"), re.M
            ):
                self.bin_folder(Path(base[1].strip()), follow=False)

    def program(self, path: Path) -> None:
        for hop in _hops(path):
            if hop.parent.name in _BIN or "node_modules" in hop.parts:
                self.bin_folder(hop.parent, follow=False)
            elif hop.is_file():
                self.add(hop)


def _hops(path: Path) -> Iterator[Path]:
    """A link, and each that it leads through."""
    for _ in range(_MAX_LINKS):
        yield path
        if not path.is_symlink():
            return
        path = Path(os.path.normpath(Path(os.path.realpath(path.parent), os.readlink(path))))


def _outermost_node_modules(path: Path) -> Path:
    return Path(*path.parts[: path.parts.index("node_modules") + 1])
