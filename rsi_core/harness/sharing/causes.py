"""Why a host does not read a file of another host's harness, and what would make it do so.

These go by the layouts. They only explain what the host itself was seen to leave out.
"""

import posixpath
import shlex
from collections.abc import Collection

from rsi_core.harness.sharing.misses import Miss
from rsi_core.harness.surface import Surface


def hidden(own: Surface, other: Surface, path: str, present: Collection[str]) -> Miss | None:
    """If `path` is one of the other host's rules files, and one that it prefers is among the `present` paths."""
    layout, real = other.layout, own.real(path)
    if real not in layout.rules_names:
        return None
    preferred = layout.rules_names[: layout.rules_names.index(real)]
    # A host that takes its own names as one set does so for the folders above too.
    above = [name for name in present if name.replace("../", "") in layout.rules_together]
    rivals = [name for name in present if name in (*preferred, *above) and other.real(name) != real]
    if not rivals or real in layout.rules_together or real in other.with_imports(rivals):
        return None
    rival = min(rivals, key=lambda name: (name.count("../"), name))
    if layout.import_depth:
        fix = f"Add the line `@{real}` to {layout.default_rules}."
    else:
        fix = f"Move the text of {rival} into {real}, and remove {rival} or make it a link to {real}."
    return Miss(path=path, why=f"{rival} hides {real} from {other.host}", fix=fix)


def displaced(own: Surface, other: Surface, path: str) -> Miss:
    """For a rules file that the other host reads today, and would drop for the one that the change creates."""
    link = _link(other.rules, path)
    return Miss(
        path=path,
        why=f"a new {other.rules} would hide {path} from {other.host}",
        fix=f"Run `{link}`, so that {own.host} reads it too, and start a new run.",
    )


def unread(own: Surface, other: Surface, path: str) -> Miss:
    component = own.component(path)
    if component == "skill":
        return _skill(own, other, path)
    if component in ("rules", "import") and path in own.always_on():
        return _rules(own, other, path)
    fix = "Put what every host needs into the rules at the project's root, or into a skill."
    if component == "nested" and not other.layout.nested_names:
        return Miss(
            path=path, why=f"{other.host} loads no rules from below the folder where it starts", fix=fix
        )
    return Miss(path=path, why=f"{other.host} does not load such a file", fix=fix)


def _rules(own: Surface, other: Surface, path: str) -> Miss:
    theirs, real = other.rules, own.real(path) or path
    if theirs not in other.files:
        why = f"{other.host} looks for its rules in {theirs}"
        return Miss(path=path, why=why, fix=f"Make that a link: `{_link(theirs, real)}`.")
    if other.layout.import_depth:
        fix = f"Add the line `@{_from(theirs, real)}` to {theirs}."
    elif own.layout.import_depth:
        fix = f"Add the line `@{_from(own.rules, theirs)}` to {own.rules}. Later runs then write to {theirs}."
    else:
        fix = f"Move the text of {theirs} into {real}, and put a link in its place: `{_link(theirs, real)}`."
    return Miss(path=path, why=f"{other.host} reads {theirs} instead", fix=fix)


def _skill(own: Surface, other: Surface, path: str) -> Miss:
    ours, tops = posixpath.dirname(posixpath.dirname(path)), other.layout.tops("skill")
    real = own.real(ours) or ours
    why = f"{other.host} reads skills from {' and '.join(tops)}, and not from {real}"
    vacant = [
        top
        for top in tops
        if not any(f"{name}/".startswith(f"{top}/") for name in (*other.files, *other.links))
    ]
    if vacant:
        # A folder outside the host's own serves further hosts.
        top = min(vacant, key=lambda top: top.startswith(f"{other.layout.folder}/"))
        fix = f"Link the folders: `{_link(top, real)}`."
    else:
        fix = f"Move the skills of {tops[0]} into {real}, and put a link in its place: `{_link(tops[0], real)}`."
    return Miss(path=path, why=why, fix=fix)


def _from(path: str, target: str) -> str:
    return posixpath.relpath(f"/{target}", f"/{posixpath.dirname(path)}")


def _link(path: str, target: str) -> str:
    command, folder = shlex.join(["ln", "-s", _from(path, target), path]), posixpath.dirname(path)
    return f"mkdir -p {folder} && {command}" if folder else command
