"""Where pi and omp keep their sessions, and which project a fork or a moved session comes from."""

import glob
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

from rsi_core.evidence.sessions.entries import Header, moment
from rsi_core.harness.layout import Layout
from rsi_hosts.pi_family import session_lines
from rsi_hosts.pi_family.session_lines import HeaderLine
from rsi_hosts.sessions import Sessions, listing

_MAX_FORKS = 100
# A file's name begins with the time at which its session began.
_STARTED = re.compile(r"(\d{4}-\d\d-\d\dT\d\d)-(\d\d)-(\d\d)-(\d+)Z_")


class FamilySessions(Sessions):
    entry, usage = staticmethod(session_lines.entry), staticmethod(session_lines.usage)

    def __init__(self, project: Path, store: Path) -> None:
        """`store` has one folder of sessions for each working folder."""
        super().__init__(project)
        self.store = store

    def configured_folders(self) -> Iterable[str]:
        return ()

    def files(self) -> Iterator[str]:
        # A folder's name loses too much of the working folder's path to rule any folder out.
        folders = [Path(entry.path) for entry in listing(self.store) if entry.is_dir()]
        named = [os.environ.get("PI_CODING_AGENT_SESSION_DIR"), *self.configured_folders()]
        folders += [self.project / os.path.expanduser(name) for name in named if name]
        return _session_files(dict.fromkeys(folders))

    def files_begun_here(self) -> Iterator[str]:
        return _session_files(self.store / name for name in _folder_names(self.project))

    def subagent_files(self, path: str) -> list[str]:
        """They lie in a folder that is named after the session, and their own subagents further down."""
        if not os.access(folder := path.removesuffix(".jsonl"), os.F_OK):
            return []
        return [str(each) for each in sorted(Path(folder).rglob("*.jsonl")) if os.path.isfile(each)]

    def header(self, path: str, file: BinaryIO) -> Header | None:
        line, titled = session_lines.header(file)
        body = file.tell()
        # A saved stream of events starts with the same header.
        if not line or b'\n{"type":"agent_start"' in b"\n" + file.read(4096):
            return None
        file.seek(body)
        parent = line.parent_session or line.branched_from
        parent = parent and parent.removesuffix(".jsonl").rpartition("/")[2].split("_", 1)[-1]
        host = "omp" if titled else self.host_of_untitled(path)
        untested = "" if line.version in range(1, session_lines.FORMAT + 1) else f"format {line.version}"
        moved = self._was_moved_here(line)
        return Header(host, line.id, moment(line.timestamp), line.cwd, parent, moved, untested=untested)

    def host_of_untitled(self, path: str) -> str:
        return "pi"

    def has_own_history(self, path: str, origin: datetime | None, is_own: Callable[[str], bool]) -> bool:
        if not (fork := _header_of(file := Path(path))):
            return False
        line = fork
        for _ in range(_MAX_FORKS):
            if not (named := line.parent_session or line.branched_from):
                return True
            if not (parent := _find(named, file)):
                # Only the name of the deleted file is left. If it began after the copied messages, it was a fork too.
                began = _STARTED.match(Path(named).name)
                started = began and moment("{}:{}:{}.{}".format(*began.groups()))
                return bool(started and origin and started <= origin) and self._lay_here(named, fork.cwd)
            file, line = parent
            if not (line.cwd == fork.cwd or is_own(line.cwd)) or self._was_moved_here(line):
                return False
        return False

    def _was_moved_here(self, line: HeaderLine) -> bool:
        """omp can move a session from another project, and does not mark where that project's part ends."""
        return not all(self._lay_here(path, line.cwd) for path in line.previous_session_files)

    def _lay_here(self, path: str, cwd: str) -> bool:
        """Whether a file that is gone was a session of the project's folder or of `cwd`, going by its path."""
        folders = [self.project, *([Path(cwd)] if "\0" not in cwd else [])]
        return any(Path(path).parent.name in _folder_names(folder) for folder in folders)


def default_store(layout: Layout) -> Path:
    return Path(layout.agent_folder(os.environ)).expanduser() / "sessions"


def _session_files(folders: Iterable[Path]) -> Iterator[str]:
    listed = (entry for folder in folders for entry in listing(folder))
    return (entry.path for entry in listed if entry.name.endswith(".jsonl") and entry.is_file())


def _folder_names(folder: Path) -> Iterator[str]:
    """The names of the folder for sessions that began in `folder`: pi's, and then omp's shorter ones."""

    def flat(path: Path | str) -> str:
        return re.sub(r"[/\\:]", "-", str(path).removeprefix("/"))

    yield f"--{flat(folder)}--"
    real = folder.resolve()
    for top, prefix in ((Path.home(), ""), (Path(tempfile.gettempdir()), "-tmp")):
        if real.is_relative_to(top := top.resolve()):
            yield (prefix or "-") if real == top else f"{prefix}-{flat(real.relative_to(top))}"


def _find(named: str, fork: Path) -> tuple[Path, HeaderLine] | None:
    """The original of a fork, by its path or its id."""
    pattern = f"*{glob.escape(Path(named).name.removesuffix('.jsonl'))}.jsonl"
    with suppress(OSError, ValueError):
        if os.path.isabs(named) and os.path.isfile(named):
            found = [Path(named)]
        else:
            found = [*fork.parent.glob(pattern)] or [*fork.parent.parent.glob(f"*/{pattern}")]
        return next(((path, line) for path in found if (line := _header_of(path))), None)
    return None


def _header_of(path: Path) -> HeaderLine | None:
    with open(path, "rb") as file:
        return session_lines.header(file)[0]
