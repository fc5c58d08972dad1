"""Runs a command, and reports every path of a project that it or a descendant asked the kernel about.

Paths that do not exist count too, since a program may do more where they do. A seccomp filter stops a program at each
system call that names a path or lists a folder, and this script reads the call with ptrace. It runs in the sandbox,
on the standard library alone. It writes no report if it may have missed something.

Arguments: the report's file, the project's folder, another path that leads there or "", the command.
"""

import ctypes
import errno
import json
import os
import signal
import struct
import sys
from collections.abc import Iterator
from typing import NamedTuple


class _Name(NamedTuple):
    """Which arguments of a call hold a path."""

    path: int
    # The descriptor that a relative path starts from. None for the working folder.
    start: int | None = None
    # Whether the call moves or removes what it names, which for a folder concerns all that it holds.
    moves: bool = False


class _Abi(NamedTuple):
    audit_arch: int
    names: dict[int, tuple[_Name, ...]]
    listing: tuple[int, ...]
    # mount, chroot and pivot_root, after which a path may mean something else.
    remapping: tuple[int, ...]


_FIRST, _SECOND, _AT = (_Name(0),), (_Name(1),), (_Name(1, 0),)
_RENAME_AT, _LINK_AT = (_Name(1, 0, True), _Name(3, 2, True)), (_Name(1, 0), _Name(3, 2))
_OPENAT2 = 437
# Every processor has the same numbers from 424 on: openat2, faccessat2 and fchmodat2, then the newer calls to mount.
_COMMON, _MOUNTING = dict.fromkeys((_OPENAT2, 439, 452), _AT), range(428, 434)
# Calls from this number on are newer than the tables. x86-64 also has those of its x32 programs there.
_UNKNOWN = 463
# io_uring opens files without a system call. Programs fall back where the kernel lacks it.
_IO_URING_SETUP = 425
_ABIS = {
    "x86_64": _Abi(
        0xC000003E,
        # open, stat, lstat, access, execve, truncate, chdir, mkdir, creat, unlink, readlink, chmod, chown and lchown.
        dict.fromkeys((2, 4, 6, 21, 59, 76, 80, 83, 85, 87, 89, 90, 92, 94), _FIRST)
        # utime, mknod, statfs, the calls on extended attributes, and utimes.
        | dict.fromkeys((132, 133, 137, 188, 189, 191, 192, 194, 195, 197, 198, 235), _FIRST)
        # openat and its like, execveat and statx.
        | dict.fromkeys((257, 258, 259, 260, 261, 262, 267, 268, 269, 280, 303, 322, 332), _AT)
        # rename, rmdir, link, symlink and inotify_add_watch.
        | {82: (_Name(0, None, True), _Name(1, None, True)), 84: (_Name(0, None, True),)}
        | {86: _FIRST + _SECOND, 88: _SECOND, 254: _SECOND}
        # unlinkat, renameat, linkat, symlinkat and renameat2.
        | {263: _RENAME_AT[:1], 264: _RENAME_AT, 265: _LINK_AT, 266: (_Name(2, 1),), 316: _RENAME_AT}
        | _COMMON,
        (78, 217),
        (165, 161, 155),
    ),
    "aarch64": _Abi(
        0xC00000B7,
        # The calls on extended attributes, statfs, truncate, chdir and execve.
        dict.fromkeys((5, 6, 8, 9, 11, 12, 14, 15, 43, 45, 49, 221), _FIRST)
        # openat and its like, execveat and statx.
        | dict.fromkeys((33, 34, 48, 53, 54, 56, 78, 79, 88, 264, 281, 291), _AT)
        # inotify_add_watch, unlinkat, symlinkat, linkat, renameat and renameat2.
        | {27: _SECOND, 35: _RENAME_AT[:1], 36: (_Name(2, 1),), 37: _LINK_AT, 38: _RENAME_AT, 276: _RENAME_AT}
        | _COMMON,
        (61,),
        (40, 51, 41),
    ),
}

_CONTINUE, _SEIZE, _LISTEN, _GET_SYSCALL_INFO = 7, 0x4206, 0x4208, 0x420E
# Follow forks, vforks and threads, stop at execs and at the filter, and kill them all if the tracer dies.
_OPTIONS = 0x2 | 0x4 | 0x8 | 0x10 | 0x80 | 0x100000
_EXEC, _FILTERED, _GROUP_STOP = 4, 7, 128
_ALL_CHILDREN = 0x40000000
_NO_NEW_PRIVILEGES, _SET_SECCOMP, _FILTER_MODE = 38, 22, 2
_AT_FDCWD, _PATH_MAX, _MAX_LINKS = -100, 4096, 40
# Of `struct ptrace_syscall_info`: the architecture, the call's number and its arguments.
_CALL = struct.Struct("=4xI16x7Q")

_libc = ctypes.CDLL(None, use_errno=True)


class _Observer:
    """Its paths are relative to the project's folder, which is the empty path."""

    def __init__(self, abi: _Abi, top: str, alias: str) -> None:
        self._abi, self._tops = abi, [f"{each}/" for each in (top, alias) if each]
        # What lies in a folder that the command makes is the command's own work, and is not reported.
        self._folders = {f"{folder}/"[len(top) + 1 : -1] for folder, _, _ in os.walk(top)}
        self._info = ctypes.create_string_buffer(_CALL.size)
        self._users: dict[str, set[str]] = {}
        self._processes: dict[int, str] = {}
        self._listed: set[str] = set()
        self._moved: set[str] = set()
        self._complete = True

    def stopped(self, thread: int, event: int) -> None:
        try:
            (self._loaded if event == _EXEC else self._calling)(thread)
        except OSError as error:
            # A thread can be killed while it is stopped, and a call with a bad descriptor or address fails anyway.
            self._complete &= error.errno in (errno.ENOENT, errno.ESRCH, errno.EIO)
        except OverflowError:
            self._complete = False

    def ended(self, thread: int) -> None:
        self._processes.pop(thread, None)

    def report(self, file: str) -> None:
        if self._complete:
            used = {path: len(users) for path, users in self._users.items()}
            with open(file, "x") as out:
                json.dump({"used": used, "listed": list(self._listed), "moved": list(self._moved)}, out)

    def _loaded(self, thread: int) -> None:
        """The kernel opens a script's interpreter by itself."""
        with open(f"/proc/{thread}/maps", "rb") as maps:
            for line in maps:
                if (start := line.find(b" /")) > 0:
                    self._follow(thread, "", os.fsdecode(line[start + 1 : -1]), last_link=True)

    def _calling(self, thread: int) -> None:
        if _libc.ptrace(_GET_SYSCALL_INFO, thread, _CALL.size, ctypes.addressof(self._info)) < 0:
            # The kernel is too old for this request, unless the thread has just been killed.
            self._complete &= ctypes.get_errno() == errno.ESRCH
            return
        arch, number, *args = _CALL.unpack(self._info)
        if arch != self._abi.audit_arch or not (number in self._abi.names or number in self._abi.listing):
            self._complete = False
        elif number in self._abi.listing:
            self._note(self._listed, _folder(thread, args[0]))
        else:
            for name in self._abi.names[number]:
                if path := _text_at(thread, args[name.path]):
                    start = _AT_FDCWD if name.start is None else args[name.start]
                    # openat2 can take its folder for the root.
                    if number == _OPENAT2 and path[0] == "/" and ctypes.c_int(start).value != _AT_FDCWD:
                        self._complete = False
                    folder = "" if path[0] == "/" else _folder(thread, start).rstrip("/")
                    found = self._follow(thread, folder, path, last_link=not name.moves)
                    if name.moves:
                        self._note(self._moved, found)

    def _follow(self, thread: int, place: str, path: str, *, last_link: bool) -> str:
        """Walk a path as the kernel will, and note each name on the way. Returns where it leads."""
        names, links = path.rstrip("/").split("/")[::-1], 0
        while names and links <= _MAX_LINKS:
            if (name := names.pop()) == "..":
                place = place.rpartition("/")[0]
            elif place == "/proc" and name in ("self", "thread-self"):
                place = f"/proc/{thread}"
            elif name not in ("", "."):
                above, place = place, f"{place}/{name}"
                if (own := self._within(place)) is not None:
                    self._users.setdefault(own, set()).add(self._process(thread))
                if (names or last_link) and (target := _link_at(place)):
                    place, links = "" if target[0] == "/" else above, links + 1
                    names += target.rstrip("/").split("/")[::-1]
        return place

    def _note(self, paths: set[str], place: str) -> None:
        if (own := self._within(place)) is not None:
            paths.add(own)

    def _within(self, place: str) -> str | None:
        for top in self._tops:
            if f"{place}/".startswith(top):
                own = place[len(top) :]
                return own if own.rpartition("/")[0] in self._folders else None
        return None

    def _process(self, thread: int) -> str:
        if thread not in self._processes:
            with open(f"/proc/{thread}/status", errors="replace") as status:
                self._processes[thread] = next(line for line in status if line.startswith("Tgid:"))
        return self._processes[thread]


def _link_at(place: str) -> str:
    try:
        return os.readlink(place)
    except OSError:
        return ""


def _folder(thread: int, descriptor: int) -> str:
    descriptor = ctypes.c_int(descriptor).value
    return os.readlink(
        f"/proc/{thread}/cwd" if descriptor == _AT_FDCWD else f"/proc/{thread}/fd/{descriptor}"
    )


def _text_at(thread: int, address: int) -> str:
    if not address:
        return ""
    memory = os.open(f"/proc/{thread}/mem", os.O_RDONLY)
    try:
        return os.fsdecode(os.pread(memory, _PATH_MAX, address).partition(b"\0")[0])
    finally:
        os.close(memory)


def _filter(abi: _Abi) -> Iterator[tuple[int, int, int, int]]:
    """Classic BPF. Each step is an operation, how many to skip if it holds and if it does not, and its operand."""
    load, if_equal, if_at_least, answer = 0x20, 0x15, 0x35, 0x06
    stop = (answer, 0, 0, 0x7FF00000)
    yield from [(load, 0, 0, 4), (if_equal, 1, 0, abi.audit_arch), stop]
    yield from [(load, 0, 0, 0), (if_at_least, 0, 1, _UNKNOWN), stop]
    yield from [(if_equal, 0, 1, _IO_URING_SETUP), (answer, 0, 0, 0x00050000 | errno.ENOSYS)]
    for number in (*abi.names, *abi.listing, *abi.remapping, *_MOUNTING):
        yield from [(if_equal, 0, 1, number), stop]
    yield answer, 0, 0, 0x7FFF0000


def _become(argv: tuple[str, ...]) -> None:
    # Python ignores these signals, and may have added a locale to its environment.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    with open("/proc/self/environ", "rb") as given:
        env = dict(each.partition(b"=")[::2] for each in given.read().split(b"\0") if each)
    os.execvpe(argv[0], argv, env)


def _start(abi: _Abi, argv: tuple[str, ...]) -> int | None:
    """The command's process, or None where the system allows no tracing."""
    # Not on import, since the worker imports this module on macOS too, which has no prctl.
    _libc.ptrace.argtypes, _libc.prctl.argtypes = [ctypes.c_ulong] * 4, [ctypes.c_ulong] * 5
    waits, tells = os.pipe()
    if child := os.fork():
        if _libc.ptrace(_SEIZE, child, 0, _OPTIONS) == 0:
            os.write(tells, b"!")
            return child
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        return None
    os.read(waits, 1)
    code = b"".join(struct.pack("=HBBI", *step) for step in _filter(abi))
    steps = ctypes.create_string_buffer(code)
    program = ctypes.create_string_buffer(struct.pack("HP", len(code) // 8, ctypes.addressof(steps)))
    _libc.prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    if _libc.prctl(_SET_SECCOMP, _FILTER_MODE, ctypes.addressof(program), 0, 0) == 0:
        _become(argv)
    os._exit(126)


def main(report: str, top: str, alias: str, *argv: str) -> None:
    abi = _ABIS.get(os.uname().machine)
    if abi is None or (child := _start(abi, argv)) is None:
        return _become(argv)
    observer = _Observer(abi, top, alias)
    while True:
        thread, status = os.waitpid(-1, _ALL_CHILDREN)
        if not os.WIFSTOPPED(status):
            if thread == child:
                observer.report(report)
                code = os.waitstatus_to_exitcode(status)
                sys.exit(code if code >= 0 else 128 - code)
            observer.ended(thread)
            continue
        event, number = status >> 16, os.WSTOPSIG(status)
        if event in (_FILTERED, _EXEC):
            observer.stopped(thread, event)
        stays_stopped = event == _GROUP_STOP and number != signal.SIGTRAP
        _libc.ptrace(_LISTEN if stays_stopped else _CONTINUE, thread, 0, 0 if event else number)


if __name__ == "__main__":
    main(*sys.argv[1:])
