"""Reading a surface from a folder, and writing one into it."""

import os
import posixpath
import re
import stat
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

from rsi_core.atomic import STAGED_SUFFIX
from rsi_core.errors import Conflict, TooLarge
from rsi_core.harness.layout import Layout
from rsi_core.harness.surface import File, Surface
from rsi_core.limits import MAX_REPEATED_PATHS, MAX_SURFACE_BYTES, MIB
from rsi_core.repositories.snapshot import check_relative, inside
from rsi_core.text import one_line

# Files and folders that tools generate. They are never the project's own, even where git does not ignore them.
GENERATED = frozenset({".git", ".venv", "node_modules", "__pycache__", ".DS_Store"})
# The files in which package managers, curl and git keep a login.
LOGIN_FILES = (".npmrc", ".netrc", ".pypirc", ".git-credentials")
# The other credential files that a skill's scripts may keep beside them.
_CREDENTIALS = re.compile(
    r"(?i)(.*[._-])?(credentials?|secrets?|token|cookies|service.account)([._-].*)?\.(json|ya?ml|toml|ini|txt|pickle)"
    r"|.*\.(pem|key|p12|pfx)|id_(rsa|dsa|ecdsa|ed25519)|\.token"
)


def is_private(path: str) -> bool:
    return posixpath.basename(path).startswith(".env")


def is_generated_or_private(name: str) -> bool:
    """Whether a file or folder of this name is one that tools leave behind, or holds a machine's own settings."""
    return name in GENERATED or is_private(name) or name.endswith(STAGED_SUFFIX)


def is_off_surface(name: str) -> bool:
    """Whether a file or folder of this name is kept out of every surface, since surfaces are uploaded."""
    return is_generated_or_private(name) or name.lower() in LOGIN_FILES or bool(_CREDENTIALS.fullmatch(name))


def read_file(path: Path) -> File | None:
    if not path.is_file():
        return None
    return File(data=path.read_bytes(), executable=bool(path.stat().st_mode & stat.S_IXUSR))


def read_surface(root: Path, subdir: str, layout: Layout) -> Surface:
    """The surface of the project in `root/subdir`, whatever git thinks of its files."""
    folder = (root / subdir).resolve()
    rules = next(
        (name for name in layout.rules_names if _exists_exactly(folder / name)),
        layout.default_rules,
    )
    links: dict[str, str | None] = {}
    reached: set[Path | None] = set()
    visits = count(1)

    def follow(path: str) -> Path | None:
        reached.add(real := inside(root, folder / path))
        if next(visits) - len(reached) > MAX_REPEATED_PATHS:
            raise TooLarge(
                f"The harness's links lead to the same files more than {MAX_REPEATED_PATHS:,} times, as in "
                f"{one_line(path, 200)}. Remove links that lead to each other's folders."
            )
        if (folder / path).is_symlink():
            links[path] = os.path.relpath(real, folder) if real else None
        return real

    for parent in {posixpath.dirname(top) for top in layout.surface_tops}:
        follow(parent)
    paths = [path for top in (rules, *layout.surface_tops) for path in _walk(top, follow, ())]
    if (size := sum((folder / path).stat().st_size for path in paths)) > MAX_SURFACE_BYTES:
        raise TooLarge(
            f"The harness files take {size // MIB:,} MiB, and the limit is "
            f"{MAX_SURFACE_BYTES // MIB} MiB. Move large assets out of {layout.skills}."
        )
    files = {path: file for path in paths if (file := read_file(folder / path))}
    return Surface(layout=layout, rules=rules, files=files, links=links)


def _exists_exactly(file: Path) -> bool:
    """Whether the file exists with this very spelling, even on a file system that ignores case."""
    return file.is_file() and file.name in os.listdir(file.parent)


def _walk(path: str, follow: Callable[[str], Path | None], above: tuple[Path, ...]) -> Iterator[str]:
    real = follow(path)
    if real is None or any(folder.is_relative_to(real) for folder in above):
        return
    if real.is_file():
        yield path
    elif real.is_dir():
        for name in sorted(os.listdir(real)):
            if not is_off_surface(name):
                yield from _walk(f"{path}/{name}", follow, (*above, real))


def real_paths(surface: Surface, subdir: str) -> dict[str, File]:
    """The surface's files by where their bytes lie, relative to the repository's root."""
    return {
        posixpath.normpath(posixpath.join(subdir, real)): file
        for path, file in surface.files.items()
        if (real := surface.real(path))
    }


def real_links(surface: Surface, subdir: str) -> dict[str, str]:
    """Where the surface's links lie and where they lead, relative to the repository's root."""
    return {
        posixpath.normpath(posixpath.join(subdir, folder, posixpath.basename(path))): posixpath.normpath(
            posixpath.join(subdir, target)
        )
        for path, target in surface.links.items()
        if target and (folder := surface.real(posixpath.dirname(path))) is not None
    }


def locate(root: Path, path: str) -> Path:
    """`root/path`, provided that no link lies on the way there."""
    target = root.resolve() / check_relative(path)
    if inside(root, target) != target:
        raise Conflict(f"{path} now leads through a link, so it cannot be written.")
    return target


def write_surface(root: Path, subdir: str, surface: Surface) -> None:
    """Put a surface into a fresh copy of the project that lacks it."""
    write_files(root, real_paths(surface, subdir))


def write_files(root: Path, files: dict[str, File]) -> None:
    for path, file in files.items():
        target = locate(root, path)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(file.data)
        target.chmod(0o755 if file.executable else 0o644)


def write_links(root: Path, subdir: str, surface: Surface) -> None:
    """Put a surface's links into a folder that has none of the project's own files."""
    for path, target in real_links(surface, subdir).items():
        (link := locate(root, path)).parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(os.path.relpath(root.resolve() / target, link.parent))
