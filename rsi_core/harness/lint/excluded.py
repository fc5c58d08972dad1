"""The files of a harness that the project's settings, or an ignore file, keep its host from loading."""

import posixpath
from collections.abc import Iterator

from rsi_core.harness import extent, skills
from rsi_core.harness.finding import Finding
from rsi_core.harness.layout import Component, Loadable
from rsi_core.harness.lint.repository import Repository
from rsi_core.harness.surface import Surface
from rsi_core.text import globs


def find(surface: Surface, repository: Repository) -> Iterator[Finding]:
    settings = extent.settings_of(surface)
    for path, file in surface.files.items():
        if not (component := surface.component(path)):
            continue
        name = (skills.read(file).name or skills.folder_name(path)) if component == "skill" else ""
        loadable = Loadable(component, path, name, posixpath.join(repository.subdir, path))
        keys = (surface.layout.excluded_by(values, loadable) for values in settings)
        if key := next(filter(None, keys), None):
            yield Finding(path, 1, "hidden", f"This file is not loaded: the setting `{key}` excludes it.")
        elif source := _ignored_by(surface, component, path, repository):
            yield Finding(path, 1, "hidden", f"This file is not loaded: {source} excludes it.")


def _ignored_by(surface: Surface, component: Component, path: str, repository: Repository) -> str | None:
    """The nearest file with a matching pattern decides. None hides the folder in which the host starts to look."""
    top = next((top for top in surface.layout.tops(component) if path.startswith(f"{top}/")), None)
    for source in surface.layout.ignore_files(component, path) if top else ():
        text = repository.read(posixpath.join(repository.subdir, source))
        folder = posixpath.join(posixpath.dirname(source), "")
        spec = globs.spec(text.splitlines())
        start = f"{top}/".removeprefix(folder) if f"{top}/".startswith(folder) else ""
        if (ignores := spec.check_file(path.removeprefix(folder)).include) is not None:
            return source if ignores and not (start and spec.match_file(start)) else None
    return None
