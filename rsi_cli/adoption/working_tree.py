"""Writing changes into a checkout's files, and leaving all else there as it was."""

import os
import stat
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Literal

import rsi_hosts
from rsi_cli.project import git
from rsi_cli.project.location import Project
from rsi_core.atomic import STAGED_SUFFIX
from rsi_core.errors import Conflict
from rsi_core.harness.folder import locate, read_file
from rsi_core.harness.surface import Change, File
from rsi_core.wire.requests import Found
from rsi_core.wire.views import Remembered

_SUBMODULE, _LINK = "160000", "120000"


def require_ordinary(project: Project, paths: Collection[str]) -> None:
    """Refuse to write where git would take the result for another change than the diff shows."""
    above = {folder for path in paths for folder in _folders_above(path)}
    for tag, mode, path in _tracked(project):
        target = project.folder / path
        if mode == _SUBMODULE and path in above and not (target / ".git").exists():
            raise Conflict(
                f"{path} is a submodule that is not checked out, so git would never see a file in it. "
                f"Run `git submodule update --init {path}` first."
            )
        if path not in paths and path not in above:
            continue
        if tag == "S" and not os.path.lexists(target):
            raise Conflict(
                f"{path} is left out of this sparse checkout, and a new file would replace it unseen. "
                "Add it with `git sparse-checkout add` first."
            )
        if mode == _LINK and target.is_file() and not target.is_symlink() and not _has_links(project):
            raise Conflict(
                f"{path} is a link that git has checked out as a plain file, and an edit would break it. "
                "Use a checkout with core.symlinks turned on."
            )


def require_findable(project: Project, created: Mapping[str, str]) -> None:
    """Nested rules are found through git, so a revert could not find new ones that it does not list.

    `created` has each new file's path in the harness, with the path that it has once links are followed.
    """
    for name, path in created.items() if project.in_git else ():
        folder = next(filter(None, (layout.nested_folder(name) for layout in rsi_hosts.layouts())), None)
        if folder is None or name[0] == ".":
            continue
        # The file itself may be ignored, unless a link leads to it.
        listed = f"{folder}/" if name == path else path
        if submodules_among(project, [path]) or git.ask(project.folder, "check-ignore", "--", listed):
            raise Conflict(
                f"Git ignores {path}, or it lies in a submodule, so it would not be part of the harness. "
                "Put these rules in a folder that this repository tracks."
            )


def submodules_among(project: Project, paths: Collection[str]) -> list[str]:
    """The submodules that hold any of these files."""
    above = {folder for path in paths for folder in _folders_above(path)}
    return [path for _, mode, path in _tracked(project) if mode == _SUBMODULE and path in above]


def _tracked(project: Project) -> list[tuple[str, str, str]]:
    """Each entry of the index within the project's folder: git's tag for it, its mode and its path."""
    records = git.records(project.folder, "ls-files", "-t", "--stage") if project.in_git else []
    return [(record[0], record[2:8], record.partition("\t")[2]) for record in records]


def _has_links(project: Project) -> bool:
    return git.ask(project.folder, "config", "--type=bool", "core.symlinks") != "false"


def _folders_above(path: str) -> list[str]:
    """Innermost first, without the project's own."""
    return [str(folder) for folder in PurePosixPath(path).parents[:-1]]


def edited(folder: Path, changes: Sequence[Change]) -> list[str]:
    """The files that hold neither their old content nor their approved new content."""
    return [c.real for c in changes if not (_holds(folder, c, c.before) or _holds(folder, c, c.after))]


def _holds(folder: Path, change: Change, file: File | None) -> bool:
    target = locate(folder, change.real)
    return read_file(target) == file if file else not os.path.lexists(target)


def survey(folder: Path, changes: Sequence[Change]) -> Found:
    """What a revert will need in order to leave the checkout as it is now."""
    folders: dict[str, Literal["missing", "empty", "filled"]] = {}
    modes = {}
    for change in changes:
        above = _folders_above(change.real)
        for path in above if change.before is None else []:
            is_filled = any(names for _, _, names in os.walk(folder / path))
            folders[path] = "filled" if is_filled else "empty" if (folder / path).is_dir() else "missing"
        for path in [change.real, *above] if change.after is None else []:
            with suppress(FileNotFoundError):
                modes[path] = stat.S_IMODE((folder / path).stat().st_mode)
    return Found(folders=folders, modes=modes)


def write(project: Project, changes: Sequence[Change], past: Remembered) -> None:
    """Stage every file beside its place first, so that a full disk is met before any file is replaced."""
    folder = project.folder
    todo = [change for change in changes if not _holds(folder, change, change.after)]
    try:
        for change in todo:
            if change.after:
                _stage(folder, change.real, change.after, past)
        for change in todo:
            target = locate(folder, change.real)
            if change.after:
                _staged(target).replace(target)
            else:
                target.unlink()
    finally:
        _tidy(project, changes, past)


def restore(project: Project, changes: Sequence[Change], past: Remembered) -> None:
    """Take back what was written of `changes`. A file that has been edited since stays as it is."""

    def was_written(change: Change) -> bool:
        with suppress(Conflict, OSError):
            return _holds(project.folder, change, change.after)
        return False

    write(project, [change.inverse() for change in changes if was_written(change)], past)
    _tidy(project, changes, past)


def _staged(target: Path) -> Path:
    return target.with_name(f".{target.name}{STAGED_SUFFIX}")


def _stage(folder: Path, path: str, file: File, past: Remembered) -> None:
    target = locate(folder, path)
    for above in reversed(_folders_above(path)):
        if not (folder / above).is_dir():
            (folder / above).mkdir()
            if above in past["modes"]:
                (folder / above).chmod(past["modes"][above])
    staged = _staged(target)
    staged.unlink(missing_ok=True)
    with staged.open("xb") as out:
        mode = stat.S_IMODE((target if target.exists() else staged).stat().st_mode)
        mode = mode if target.exists() else past["modes"].get(path, mode)
        if file.executable != bool(mode & stat.S_IXUSR):
            mode = mode | (mode & 0o444) >> 2 if file.executable else mode & ~0o111
        staged.chmod(mode)
        out.write(file.data)
        out.flush()
        os.fsync(out.fileno())


def _tidy(project: Project, changes: Sequence[Change], past: Remembered) -> None:
    """Remove what was staged, and the folders that are now empty, unless they were empty before the adoption."""
    folder, paths = project.folder.resolve(), [change.real for change in changes]
    # A link such as `.pi/skills` must not be left pointing at nothing, and to git a submodule is its folder.
    stay = {path.resolve() for path in folder.glob(".*/*") if path.is_symlink()}
    stay |= {folder / path for path in (*past["keep"], *submodules_among(project, paths))}
    for path in paths:
        with suppress(Conflict):
            target = locate(folder, path)
            with suppress(OSError):
                _staged(target).unlink()
            for above in (folder / each for each in _folders_above(path)):
                if above in stay:
                    break
                with suppress(OSError):
                    above.rmdir()
