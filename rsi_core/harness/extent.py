"""How far a harness reaches beyond the fixed places of its components. Paths are from the project's folder."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from rsi_core.harness import file_names, host_settings, imports
from rsi_core.harness.host_settings import Values
from rsi_core.harness.layout import Layout, is_within
from rsi_core.harness.surface import Surface


def is_nested(layout: Layout, path: str) -> bool:
    """Whether the host would take this file from a folder below the project's."""
    in_top = any(f"/{top}/" in path for top in layout.nested_tops) and is_resource(path)
    if not (layout.nested_folder(path) or in_top) or path.startswith("../"):
        return False
    return not file_names.is_sample(path) and not any(map(file_names.is_off_surface, path.split("/")))


def nested_among(layout: Layout, paths: Iterable[str], subdir: str = "") -> list[str]:
    """The nested files among `paths`, which are from the repository's root."""
    prefix, endings = posixpath.join(subdir, ""), layout.nested_names
    marks = [f"/{top}/" for top in layout.nested_tops]
    likely = (path for path in paths if path.endswith(endings) or any(mark in path for mark in marks))
    own = (path.removeprefix(prefix) for path in likely if path.startswith(prefix))
    return sorted(path for path in own if is_nested(layout, path))


def is_importable(layout: Layout, path: str) -> bool:
    """Whether an imported file joins the harness. Source code and manifests do not: they are what tasks work on."""
    if path.startswith(("/", "~")) or file_names.names_secret(path) or path in layout.private:
        return False
    is_hosts = path.startswith(f"{layout.folder}/") and not file_names.is_record(path)
    return file_names.is_document(path) or (is_hosts and not path.endswith((".toml", ".json")))


def is_resource(path: str) -> bool:
    """Whether a file in a borrowed folder joins the harness. The others may hold secrets, and git decides on them."""
    name = posixpath.basename(path)
    is_text = file_names.is_markdown(name) or name.endswith("rules")
    return is_text or (file_names.is_program(path) and not file_names.names_secret(name))


def settings_of(surface: Surface) -> list[Values]:
    names = (name for name in surface.layout.tops("settings") if name in surface.files)
    return [host_settings.parse(name, surface.files[name].data) or {} for name in names]


def borrowed(layout: Layout, settings: Sequence[Values]) -> list[str]:
    """The host's own list, and what its settings name. A folder that may be the project's source does not count."""
    named = (posixpath.normpath(path) for values in settings for path in layout.named_by(values))
    kept_for_agents = re.compile(r"(\.\./)*(\.[^./][^/]*/.+|(.+/)?(skills|prompts)(/.+)?|.+\.md)")
    found = (path for path in named if kept_for_agents.fullmatch(path) and not path.startswith(("/", "~")))
    return [*layout.borrowed, *(path for path in found if not file_names.names_secret(path))]


def borrowed_programs(surface: Surface, paths: Iterable[str]) -> set[str]:
    """Those of the paths that are programs in a borrowed folder. A suite may keep its hidden checks there."""
    layout, lent = surface.layout, borrowed(surface.layout, settings_of(surface))
    own = [top for top in layout.surface_tops if top not in layout.borrowed]
    found = (path for path in paths if is_within(path, lent) and not is_within(path, own))
    return set(filter(file_names.is_program, found))


def fallback_rules(layout: Layout, settings: Sequence[Values]) -> list[str]:
    """The rules files that the settings name for a project without any of the usual ones."""
    stated = [values[key] for values in settings if (key := layout.fallback_key) and key in values]
    lists = stated or [list(layout.fallback_names)]
    names = (name for each in lists if isinstance(each, list) for name in each if isinstance(name, str))
    return [name for name in names if name.isprintable() and "/" not in name and is_importable(layout, name)]


def hook_scripts(layout: Layout, settings: Sequence[Values]) -> list[str]:
    """The files in the host's folder that the commands in its settings name."""
    mention = re.compile(rf"(?<![\w.-])(?<!~/)(?<!HOME/){re.escape(layout.folder)}/[\w./+-]*\w")
    named = (path for command in host_settings.commands(list(settings)) for path in mention.findall(command))
    return [
        path
        for path in dict.fromkeys(map(posixpath.normpath, named))
        if path.startswith(f"{layout.folder}/") and is_hook_file(layout, path)
    ]


def is_hook_file(layout: Layout, path: str) -> bool:
    is_barred = path in (*layout.private, *layout.tops("settings")) or file_names.is_record(path)
    return not is_barred and not any(map(file_names.is_off_surface, path.split("/")))


def decided_by(surface: Surface) -> Callable[[str], bool]:
    """A test for the paths where a workspace must have the surface's file, or none if the surface has none."""
    layout, settings = surface.layout, settings_of(surface)
    fixed = [top for component in layout.places for top in layout.tops(component)]
    lent = borrowed(layout, settings)
    files = {*surface.files, *layout.rules_names, *fallback_rules(layout, settings), *layout.private}
    files |= {
        *hook_scripts(layout, settings),
        *(path for path in mentions(surface) if is_importable(layout, path)),
    }

    def decides(path: str) -> bool:
        is_lent = is_within(path, lent) and is_resource(path)
        return path in files or is_lent or is_within(path, fixed) or is_nested(layout, path)

    return decides


def mentions(surface: Surface) -> Iterator[str]:
    """All that the rules name with `@`, whether it exists or not. It is nothing if the host follows no imports."""
    for path in surface.followed():
        yield from imports.mentioned(path, surface.files[path].text)
