"""The changed files that are meant for an agent, and that a trial cannot compare since its host does not load them."""

import posixpath
from collections.abc import Iterable, Sequence

from rsi_core.harness import file_names
from rsi_core.harness.layout import Layout
from rsi_core.harness.surface import Surface
from rsi_core.text import count, one_line

_SHOWN = 10


def among(changed: Iterable[str], sides: Sequence[Surface], others: Sequence[Surface]) -> list[str]:
    """A clause on each such file. Paths are from the project's folder, and `others` are the other hosts' surfaces."""
    own, layouts = sides[-1], [each.layout for each in (*sides, *others)]
    compared = {name for side in sides for path in side.files for name in (path, side.real(path))}
    compared |= {link for side in sides for link in side.links}
    theirs = {other.host: set(map(other.real, other.files)) for other in others}
    found = []
    for path in changed:
        readers = [other.host for other in others if path in theirs[other.host]]
        if path not in compared and (readers or any(_is_for_agents(each, path) for each in layouts)):
            why = _why(own, path) or (readers and f"{readers[0]} does: add --host {readers[0]}")
            found.append(one_line(path, 200) + (f" ({why})" if why else ""))
    return found


def sentence(host: str, clauses: Sequence[str]) -> str:
    shown = [*clauses[:_SHOWN], *([f"and {len(clauses) - _SHOWN:,} more"] if clauses[_SHOWN:] else [])]
    return f"{host} does not load {count(len(clauses), 'changed file')}: {'; '.join(shown)}."


def _is_for_agents(layout: Layout, path: str) -> bool:
    tops = (*layout.rules_names, *layout.surface_tops, *layout.private)
    return any(f"/{top}/" in f"/{path}/" for top in tops) and not file_names.is_sample(path)


def _why(own: Surface, path: str) -> str | None:
    layout, (folder, name) = own.layout, posixpath.split(path)
    if path in layout.private:
        return "probes never get it, since it may hold secrets"
    if name not in layout.rules_names or folder.startswith("."):
        return None
    if folder and not layout.nested_names:
        return f"{own.host} reads it only when it starts in {one_line(folder, 200)}"
    for level in dict.fromkeys((folder, "")):
        beside = {each for each in layout.rules_names if posixpath.join(level, each) in own.files}
        if name not in (read := layout.rules_read({name, *beside}.__contains__)):
            importer = one_line(posixpath.join(folder, layout.default_rules), 200)
            fix = f": add the line `@{name}` to {importer}" if layout.import_depth else ""
            return f"{one_line(posixpath.join(level, read[0]), 200)} hides it{fix}"
    return None
