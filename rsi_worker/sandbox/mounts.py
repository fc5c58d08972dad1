"""The file system that a sandbox sees, as arguments to bubblewrap."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path

from rsi_core import isolation
from rsi_core.harness.file_names import LOGIN_FILES
from rsi_core.limits import MIB

_SYSTEM = ("usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32", "nix/store", "sys/devices/system/cpu")
# The rest of /etc can hold a worker's own settings, and root could read all of it.
_ETC = (
    "alternatives", "ld.so.*", "host.conf", "networks", "nsswitch.conf", "hosts", "resolv.conf", "gai.conf",
    "ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates*", "crypto-policies", "pki/ca-trust",
    "pki/tls/certs", "pki/tls/*.*", "localtime", "timezone", "locale.alias", "os-release", "debian_version",
    "mime.types", "protocols", "services", "terminfo", "fonts", "java*", "python*", "perl", "php", "R",
    "maven/m2.conf", "maven/logging", "shells", "inputrc", "lsb-release", "magic*", "xml", "ImageMagick*",
)  # fmt: skip
# Private files that may lie in a toolchain's folder or beside its `bin`.
_PRIVATE = re.compile(r"\.git|\.(conda|env)rc|pip\.conf|(\.env|\.yarnrc|credentials)(\..*)?")
# The global settings of npm and pip, under an installation or a version manager's folder.
_PRIVATE_BELOW = ("etc/npmrc", "versions/node/*/etc/npmrc", "versions/*/pip.conf")
# Where people keep the variables of a virtual environment or of conda's, keys among them.
_ACTIVATION = ("bin/*activate*", "etc/conda/*activate.d", "conda-meta/state", "conda-meta/history")
_ENVIRONMENTS = ("", "envs/*/", "versions/*/", "versions/*/envs/*/")
_MEMORY_FOLDER_BYTES = 512 * MIB
_MAX_LINKS = 1000

Mounts = dict[Path, list[str]]


@dataclass(frozen=True)
class Alias:
    """Makes the path of the user's checkout lead to the workspace.

    A virtual environment with an editable install names that path, and must find the code under test there.
    """

    checkout: Path
    # The workspace, and the layer below it if it is an overlay.
    work: Sequence[Path]
    inside: Path


def arguments(
    read: Collection[Path], hidden: Collection[Path], own: Mapping[Path, list[str]], alias: Alias | None
) -> list[str]:
    """`read` is seen at its own path, except for what is `hidden` within it. `own` is mounted as given."""
    mounts = dict(_system())
    for folder in ("/tmp", "/var/tmp", "/dev/shm"):
        mounts[Path(folder)] = ["--size", str(_MEMORY_FOLDER_BYTES), "--tmpfs", folder]
    if alias and any(alias.checkout in _upwards(path) for path in [*mounts, *own]):
        alias = None
    hidden = {Path(os.path.realpath(path)) for path in [*hidden, *([alias.checkout] if alias else [])]}
    hidden |= {*_linked_paths(hidden, read), *_private(read)}
    links = dict(_links(alias, read)) if alias else {}
    read_only = [Path("/dev"), Path("/")]

    for path in sorted({*read, *hidden, *links} - mounts.keys()):
        above = next((mounts[parent] for parent in _upwards(path) if parent in mounts), ["--tmpfs"])
        shown = "--tmpfs" not in above
        if path in hidden and (shown or path not in links):
            if above[0].startswith("--ro-bind") and os.path.exists(path):
                mounts[path] = _blank(path)
                read_only += [path] if path.is_dir() else []
        elif path in links and not shown:
            mounts[path] = ["--symlink", str(links[path]), str(path)]
        elif not shown:
            mounts[path] = ["--ro-bind-try", str(path), str(path)]
    listed = [word for _, words in sorted((mounts | dict(own)).items()) for word in words]
    return [*listed, *(word for path in read_only for word in ("--remount-ro", str(path)))]


@lru_cache(maxsize=4096)
def _upwards(path: Path) -> dict[Path, None]:
    """A path and its parents, as an ordered set. Cached, since every sandbox asks about the same paths."""
    return dict.fromkeys([path, *path.parents])


@cache
def _system() -> Mounts:
    mounts: Mounts = {Path("/proc"): [*isolation.PROC], Path("/dev"): ["--dev", "/dev"]}
    for path in (Path("/", name) for name in _SYSTEM):
        if path.is_symlink():
            mounts[path] = ["--symlink", os.readlink(path), str(path)]
        elif path.exists():
            mounts[path] = ["--ro-bind", str(path), str(path)]
    for path in (path for pattern in _ETC for path in Path("/etc").glob(pattern) if os.path.exists(path)):
        mounts[path] = ["--ro-bind-try", str(path), str(path)]
    return mounts


def _linked_paths(hidden: Collection[Path], read: Collection[Path]) -> Iterator[Path]:
    """A folder that is reached through a link shows what it holds under a second name."""
    for folder in read:
        if (real := Path(os.path.realpath(folder))) != folder:
            yield from (folder / path.relative_to(real) for path in hidden if path.is_relative_to(real))


def _prefixes(read: Collection[Path]) -> set[Path]:
    return {*read, *(path.parent for path in read if path.name == "bin")}


def _private(read: Collection[Path]) -> Iterator[Path]:
    for folder in {*_prefixes(read), Path("/usr"), Path("/usr/local")}:
        with suppress(OSError):
            names = os.listdir(folder)
            found = [folder / name for name in names if name in LOGIN_FILES or _PRIVATE.fullmatch(name)]
            below = (pattern for pattern in _PRIVATE_BELOW if pattern.partition("/")[0] in names)
            found += [path for pattern in below for path in folder.glob(pattern)]
            yield from (path for path in found if path not in read and not path.is_symlink())


def activation_files(read: Collection[Path]) -> list[Path]:
    """The activation files of the Python environments that lie in or around these folders."""
    found = []
    prefixes = (place for top in _prefixes(read) for each in _ENVIRONMENTS for place in _folders(top, each))
    for prefix in prefixes:
        if any(os.path.exists(prefix / mark) for mark in ("pyvenv.cfg", "conda-meta")):
            found += [path for each in _ACTIVATION for path in prefix.glob(each)]
    return found


def _folders(top: Path, pattern: str) -> Iterator[Path]:
    with suppress(OSError):
        yield from top.glob(pattern) if pattern else [top]


def _blank(path: Path) -> list[str]:
    if path.is_dir():
        return ["--size", str(MIB), "--tmpfs", str(path)]
    return ["--ro-bind", os.devnull, str(path)]


def _links(alias: Alias, read: Collection[Path]) -> Iterator[tuple[Path, Path]]:
    """A link for each entry of the workspace. A folder that holds a toolchain gets a link for each of its entries.

    Nothing is mounted into the workspace itself, where a link of the agent's could redirect the mount.
    """
    folders: dict[str, list[Path]] = {}
    for layer in alias.work:
        with os.scandir(layer) as entries:
            for entry in islice(entries, _MAX_LINKS):
                folders.setdefault(entry.name, []).extend(
                    [Path(entry)] if entry.is_dir(follow_symlinks=False) else []
                )
    for name, layers in folders.items():
        below = Alias(alias.checkout / name, layers, alias.inside / name)
        if layers and any(below.checkout in _upwards(path.parent) for path in read):
            yield from _links(below, read)
        else:
            yield below.checkout, below.inside
