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
    return base.rules if path == "AGENTS.md" else path


def _edit(file: File | None, edit: Edit) -> File | None:
    if file and file.binary:
        raise Invalid("this is a binary file, which cannot be edited. Leave it as it is.")
    if isinstance(edit, Append):
        return _append(file or File(data=b""), edit.text)
    if isinstance(edit, Entry):
        return _add_to_section(file or File(data=b""), [" ".join(edit.text.split())])
    if isinstance(edit, Write):
        return _write(file or File(data=b""), edit.text)
    if file is None:
        raise Invalid("there is no such file. Check the path, or use <write> to create a file.")
    return _replace(file, edit.old, edit.new) if isinstance(edit, Replace) else None


def _append(file: File, text: str) -> File:
    if not text.strip():
        raise Invalid("there is no text to append. Add the text, or leave this edit out.")
    block = re.sub(r"\A\s*\n", "", text).rstrip() + "\n"
    if old := file.text:
        line_ends = len(old) - len(old.rstrip("\n"))
        block = "\n" * max(0, 2 - line_ends) + block
    return File(data=file.data + _encode(block, like=file.data), executable=file.executable)


def _add_to_section(file: File, lines: list[str]) -> File:
    return File(data=section.add(file.data, lines), executable=file.executable)


def _write(file: File, text: str) -> File:
    if not text.strip():
        raise Invalid("there is no text to write. Give the whole file, or use <delete> to remove it.")
    bom = BOM_UTF8 if file.data.startswith(BOM_UTF8) else b""
    whole = text.removeprefix("\ufeff").removesuffix("\n") + "\n"
    return File(data=bom + _encode(whole, like=file.data), executable=file.executable)


def _replace(file: File, old: str, new: str) -> File:
    if not old:
        raise Invalid("<old> is empty. Quote the text to replace, or use <append> to add text.")
    lines = _encode(old, like=b"").split(b"\n")
    pattern = re.compile(rb"(?:\r\n|(?<!\r)\n)".join(map(re.escape, lines)))
    found = pattern.search(file.data)
    if not found:
        raise Invalid(f'the <old> text "{shown(old)}" is not in the file. Copy it exactly, with its spacing.')
    if pattern.search(file.data, found.start() + 1):
        raise Invalid(f'the <old> text "{shown(old)}" occurs more than once. Quote more of its surroundings.')
    text = _encode(new, like=found[0] if b"\n" in found[0] else file.data)
    return File(data=file.data[: found.start()] + text + file.data[found.end() :], executable=file.executable)


def _encode(text: str, like: bytes) -> bytes:
    """`text` with the kind of line end that `like` mostly has."""
    line_end = section.line_end(like).decode()
    return text.replace("\r\n", "\n").replace("\n", line_end).encode(errors="replace")


def _triggers(base: Surface, files: dict[str, File]) -> dict[str, File]:
    """The rules file with a line for each new skill, memory or tool guide that it does not mention."""
    rules = files.get(base.rules, File(data=b""))
    # Writing to a rules file that was just deleted would hide the deletion from the guards.
    if rules.binary or (base.rules in base.files and base.rules not in files):
        return {}
    lines = [
        skills.trigger(path, description)
        for path in sorted(files.keys() - base.files.keys())
        if base.component(path) == "skill"
        and not skills.has_trigger(rules.text, path)
        and (description := skills.description(files[path]))
    ]
    lines += [
        _pointer(path, files[path])
        for path in sorted(files.keys() - base.files.keys())
        if base.component(path) in POINTED_TO and path not in rules.text
    ]
    return {base.rules: _add_to_section(rules, lines)} if lines else {}


def _pointer(path: str, file: File) -> str:
    subject = next((line for line in file.text.split("\n") if line.strip("#- ")), "").lstrip("#- ")
    return f"- Read `{path}` when this matters: {one_line(subject, 100)}"
