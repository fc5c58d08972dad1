"""Setting the sides of tasks in the text of a suite's file."""

import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from rsi_core.errors import SettingsError
from rsi_core.harness import section
from rsi_core.trials import suite
from rsi_core.trials.suite import Side

_HEADER = re.compile(rb"""^(?:\xef\xbb\xbf)?[ \t]*\[\[[ \t]*["']?task["']?[ \t]*\]\].*\n""", re.I | re.M)
_SPLIT = re.compile(rb"""^[ \t]*["']?split["']?[ \t]*=[ \t]*(["']+[\w -]+["']+)""", re.I | re.M)
_LONE_CR = re.compile(rb"\r(?!\n)")


def marked(file: Path, chosen: Mapping[str, Side], old: bytes | None = None) -> bytes:
    """The file, or its version `old`, with these tasks' sides, and every other byte as it is."""
    old = file.read_bytes() if old is None else old
    tasks = suite.parse(old, file)
    wanted = [task.model_copy(update={"split": chosen.get(task.id, task.split)}) for task in tasks]
    head, *bodies = _cut_after_headers(old)
    line_end = section.line_end(old) if b"\n" in old else b"\r"
    for number, (task, now, body) in enumerate(zip(tasks, wanted, bodies, strict=False)):
        value = f'"{now.split}"'.encode()
        if task.split is None and now.split:
            bodies[number] = b"split = " + value + line_end + body
        elif task.split != now.split:
            keys = (found for found in _SPLIT.finditer(_with_lf(body)) if _is_whole(body[: found.start()]))
            if found := next(keys, None):
                bodies[number] = body[: found.start(1)] + value + body[found.end(1) :]
    if suite.parse(new := head + b"".join(bodies), file) != wanted:
        raise SettingsError(
            f"A search cannot record its split in {file} as it is written. Begin each of its tasks with [[task]]."
        )
    return new


def _cut_after_headers(data: bytes) -> list[bytes]:
    pieces, start = [], 0
    for header in _HEADER.finditer(_with_lf(data)):
        if _is_whole(data[start : header.start()]):
            pieces.append(data[start : header.end()])
            start = header.end()
    return [*pieces, data[start:]]


def _with_lf(data: bytes) -> bytes:
    """A suite's lines may end with CR alone. Every other byte keeps its place."""
    return _LONE_CR.sub(b"\n", data)


def _is_whole(toml: bytes) -> bool:
    """False for text that ends within a prompt, where a line may look like anything."""
    with suppress(tomllib.TOMLDecodeError):
        tomllib.loads(_with_lf(toml).decode("utf-8-sig"))
        return True
    return False
