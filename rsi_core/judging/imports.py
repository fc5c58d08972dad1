"""The modules that a check's script imports in order to judge, as opposed to the code that it tests."""

import posixpath
import re
from collections.abc import Iterator

from rsi_core.judging.files import Files, join, text_of

_PYTHON = re.compile(r"^[ \t]*(?:from +\.*([\w.]*) +import +\(?\s*([\w, ]+)|import +([\w., ]+))", re.M)
_RELATIVE = re.compile(r"""\b(?:require|require_relative|import|from)[ (]+['"]([\w./-]+)['"]""")
_ENDINGS = ("", ".py", "/__init__.py", ".js", ".cjs", ".mjs", ".ts", "/index.js", ".rb")
_TOOLING = re.compile(r"(?:.*/)?(?:tools|scripts?|\.?ci|hack|\.github)/")
_JUDGES = re.compile(r"(?i)check|verif|assert|compar|oracle|expect|grad(?:er|ing)|judge")
_HELPS = re.compile(r"(?i)helper|util|lib|common|support")


def helpers(script: str, files: Files, folder: str) -> list[str]:
    """The judging modules that the script imports, directly or not. `folder` is the working folder."""
    found = [script]
    for each in found:
        found += sorted(set(_helpers_of(each, files, folder)).difference(found))
    return found[1:]


def _helpers_of(script: str, files: Files, folder: str) -> Iterator[str]:
    own, tooling = posixpath.dirname(script), _TOOLING.match(script)
    for name in _imported(script, text_of(files, script)):
        places = (join(top, name) + ending for top in (own, folder) for ending in _ENDINGS)
        if (path := next((each for each in places if each in files), None)) is None:
            continue
        stem, among_tools = posixpath.basename(name), _TOOLING.match(path)
        is_beside = tooling and among_tools and tooling[0] == among_tools[0]
        judges, helps = _JUDGES.search(stem), _HELPS.search(stem)
        # A name alone is not enough, since a program may well have a `compare.py` or a `utils.py`.
        if (judges and (helps or among_tools)) or (helps and is_beside):
            yield path


def _imported(script: str, text: str) -> Iterator[str]:
    if not script.endswith(".py"):
        yield from _RELATIVE.findall(text)
    for package, members, modules in _PYTHON.findall(text):
        inner = (f"{package}.{member}" for member in re.findall(r"\w+", members))
        for module in (package, *inner, *re.findall(r"[\w.]+", modules)):
            yield module.strip(".").replace(".", "/")
