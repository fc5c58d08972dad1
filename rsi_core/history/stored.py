"""A file of an export, and the ways that git and editors change one."""

import hashlib
import json
import unicodedata
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from typing import Any

from rsi_core.errors import UsageError
from rsi_core.harness.surface import File
from rsi_core.history.records import Strict
from rsi_core.wire.requests import Sha

# Each file's bytes, by its path within the export.
Files = Mapping[str, bytes]
# Under its own name, a copy would be taken for rules, a skill, a test or a .gitignore.
SUFFIX = ".txt"


class Stamp(Strict):
    """The hash and the mode of a file that is stored beside a record."""

    sha256: Sha
    executable: bool = False

    @classmethod
    def of(cls, file: File | None) -> "Stamp | None":
        return cls(sha256=file.sha, executable=file.executable) if file else None

    def restore(self, files: Files, path: str) -> File:
        if path not in files:
            raise UsageError(f"{path} is missing. If git ignored it, add it with `git add --force`.")
        for data in _possible_originals(files[path]):
            if hashlib.sha256(data).hexdigest() == self.sha256:
                return File(data=data, executable=self.executable)
        raise UsageError(
            f"{path} is not what was exported: it was edited, or its mixed line ends were converted. "
            "Restore it from git, or export again into an empty folder."
        )


def _possible_originals(data: bytes) -> Iterator[bytes]:
    yield data
    bare = data.removeprefix(BOM_UTF8)
    unix = bare.replace(b"\r\n", b"\n")
    for body, end in ((bare, b"\n"), (unix, b"\n"), (unix.replace(b"\n", b"\r\n"), b"\r\n")):
        for ended in (body, body.removesuffix(end), body + end, body.rstrip() + end):
            yield from (ended, BOM_UTF8 + ended)


def composed(path: str) -> str:
    """Git on macOS normalises file names to NFC, so an export uses NFC everywhere."""
    return unicodedata.normalize("NFC", path)


def same_words(one: bytes, other: bytes) -> bool:
    return one.removeprefix(BOM_UTF8).split() == other.removeprefix(BOM_UTF8).split()


def dump(record: Mapping[str, object]) -> bytes:
    return (json.dumps(record, indent=2, ensure_ascii=False) + "\n").encode()


def load(files: Files, path: str) -> dict[str, Any]:
    try:
        record = json.loads(files[path])
        # JSON can spell half a surrogate pair, which is no text.
        json.dumps(record, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not JSON: {error}.") from None
    if not isinstance(record, dict):
        raise UsageError(f"{path} should hold a JSON object.")
    return record
