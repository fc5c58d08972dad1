"""An editor's edits, and applying them to a surface so that the bytes they do not touch stay as they were."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable
from dataclasses import dataclass

from rsi_core.errors import Invalid
from rsi_core.harness import section, skills
from rsi_core.harness.guards.refusal import refuse, shown
from rsi_core.harness.layout import POINTED_TO
from rsi_core.harness.surface import File, Surface
from rsi_core.text import one_line


@dataclass(frozen=True)
class Append:
    path: str
    text: str


@dataclass(frozen=True)
class Replace:
    path: str
    old: str
    new: str


@dataclass(frozen=True)
class Write:
    path: str
    text: str


@dataclass(frozen=True)
class Delete:
    path: str


@dataclass(frozen=True)
class Entry:
    """One line for the marked section of the rules file."""

    text: str
    path: str = "AGENTS.md"


Edit = Append | Replace | Write | Delete | Entry
_EMPTY = File(data=b"")


def apply(base: Surface, edits: Iterable[Edit]) -> Surface:
    """Each edit sees the result of those before it. The guards decide whether the result is allowed."""
    files = dict(base.files)
    problems = []
    for edit in edits:
        path = path_in(base, edit.path)
        try:
            after = _edit(files.get(path), edit)
        except Invalid as error:
            problems.append(f"<{type(edit).__name__.lower()}> on {shown(path)}: {error}")
            continue
        if after is None:
            del files[path]
        elif path not in base.files and base.component(path) == "script":
            files[path] = File(data=after.data, executable=after.data.startswith(b"#!"))
        else:
            files[path] = after
    refuse(problems)
    return base.model_copy(update={"files": files | _triggers(base, files)})


def path_in(base: Surface, given: str) -> str:
    path = given.removeprefix("./")
    return base.rules if path == "AGENTS.md" and path not in base.files else path


def _edit(file: File | None, edit: Edit) -> File | None:
    if file and file.binary:
        raise Invalid("this is a binary file, which cannot be edited. Leave it as it is.")
    if file is None and isinstance(edit, Replace | Delete):
        raise Invalid("there is no such file. Check the path, or use <write> to create a file.")
    file = file or _EMPTY
    match edit:
        case Append():
            data = _append(file, edit.text)
        case Entry():
            data = section.add(file.data, [" ".join(edit.text.split())])
        case Write():
            data = _write(file.data, edit.text)
        case Replace():
            data = _replace(file.data, edit.old, edit.new)
        case Delete():
            return None
    return File(data=data, executable=file.executable)


def _append(file: File, text: str) -> bytes:
    if not text.strip():
        raise Invalid("there is no text to append. Add the text, or leave this edit out.")
    block = re.sub(r"\A\s*\n", "", text).rstrip() + "\n"
    if old := file.text:
        line_ends = len(old) - len(old.rstrip("\n"))
        block = "\n" * max(0, 2 - line_ends) + block
    return file.data + _encode(block, like=file.data)


def _write(data: bytes, text: str) -> bytes:
    if not text.strip():
        raise Invalid("there is no text to write. Give the whole file, or use <delete> to remove it.")
    bom = BOM_UTF8 if data.startswith(BOM_UTF8) else b""
    whole = text.removeprefix("\ufeff").removesuffix("\n") + "\n"
    return bom + _encode(whole, like=data)


def _replace(data: bytes, old: str, new: str) -> bytes:
    if not old:
        raise Invalid("<old> is empty. Quote the text to replace, or use <append> to add text.")
    lines = _encode(old, like=b"").split(b"\n")
    pattern = re.compile(rb"(?:\r\n|(?<!\r)\n)".join(map(re.escape, lines)))
    found = pattern.search(data)
    if not found:
        raise Invalid(f'the <old> text "{shown(old)}" is not in the file. Copy it exactly, with its spacing.')
    if pattern.search(data, found.start() + 1):
        raise Invalid(f'the <old> text "{shown(old)}" occurs more than once. Quote more of its surroundings.')
    text = _encode(new, like=found[0] if b"\n" in found[0] else data)
    return data[: found.start()] + text + data[found.end() :]


def _encode(text: str, like: bytes) -> bytes:
    """`text` with the kind of line end that `like` mostly has."""
    line_end = section.line_end(like).decode()
    return text.replace("\r\n", "\n").replace("\n", line_end).encode(errors="replace")


def _triggers(base: Surface, files: dict[str, File]) -> dict[str, File]:
    """The rules file with a line for each new skill, memory or tool guide that it does not mention."""
    rules = files.get(base.rules, _EMPTY)
    # Writing to a rules file that was just deleted would hide the deletion from the guards.
    if rules.binary or (base.rules in base.files and base.rules not in files):
        return {}
    new = sorted(files.keys() - base.files.keys())
    lines = [
        skills.trigger(path, description)
        for path in new
        if base.component(path) == "skill"
        and not skills.has_trigger(rules.text, path)
        and (description := skills.description(files[path]))
    ]
    unnamed = (path for path in new if base.component(path) in POINTED_TO and path not in rules.text)
    lines += [_pointer(path, files[path]) for path in unnamed]
    if not lines:
        return {}
    return {base.rules: File(data=section.add(rules.data, lines), executable=rules.executable)}


def _pointer(path: str, file: File) -> str:
    subject = next((line for line in file.text.split("\n") if line.strip("#- ")), "").lstrip("#- ")
    return f"- Read `{path}` when this matters: {one_line(subject, 100)}"
