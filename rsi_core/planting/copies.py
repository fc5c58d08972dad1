"""Finding the code that a fault replaced in other files, such as a committed bundle or an installed release."""

import posixpath

from rsi_core.judging import names
from rsi_core.judging.files import Files
from rsi_core.judging.installed import Installed
from rsi_core.planting.patch import Planted

# How much text tells a copy from a likeness: in a file that is named like the fault's, and in any other.
_NAMESAKE_BYTES, _OTHER_BYTES = 24, 80


def find(fault: Planted, subdir: str, files: Files) -> str | None:
    """A file of a workspace with the fault that would give its fix away."""
    own = posixpath.join(subdir, fault.file)
    lines = fault.fix.apply(files[own].data).split(b"\n")
    short, long = (_passage(lines, fault, size) for size in (_NAMESAKE_BYTES, _OTHER_BYTES))
    installed, stem = Installed(files, (), (), subdir), _stem(own)
    for path in files.keys() - {own}:
        if _stem(path) == stem:
            passage = short
        elif (names.is_code(path) or path.endswith(".map")) and not installed.holds(path):
            passage = long
        elif path.lower().endswith(".toml") and b"[task.fault]" in files[path].data.lower():
            # Another suite, which was committed, may have the same fault.
            passage = _squeezed(fault.old.encode())
        else:
            continue
        if passage in _squeezed(files[path].data):
            return path
    return None


def _passage(lines: list[bytes], fault: Planted, size: int) -> bytes:
    """The replaced lines, with as many around them as it takes."""
    start = fault.line - 1
    end = start + len(fault.old.removesuffix("\n").split("\n"))
    while len(passage := _squeezed(b"".join(lines[start:end]))) < size and (start or end < len(lines)):
        start, end = max(0, start - 1), end + 1
    return passage


def _squeezed(data: bytes) -> bytes:
    """The same for code, for a copy with another layout, and for the string that a source map has of it."""
    for escape in (b"\\n", b"\\r", b"\\t"):
        data = data.replace(escape, b"")
    return data.translate(None, b" \t\r\n\\;\"'")


def _stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]
