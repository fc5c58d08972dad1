"""A host that follows `@path` sends that file to the model, so a delta may import only what the harness holds."""

from collections.abc import Iterator

from rsi_core.harness import extent, file_names
from rsi_core.harness.guards.refusal import shown
from rsi_core.harness.surface import Surface

_DATA = (".json", ".jsonc", ".lock", ".toml", ".yaml", ".yml", ".ini", ".cfg", ".conf", ".csv", ".xml")


def problems(base: Surface, after: Surface) -> Iterator[str]:
    for path in sorted(set(extent.mentions(after)) - set(extent.mentions(base))):
        is_shareable = path in after.files and after.component(path) not in ("settings", "hook")
        if _is_file(path) and not is_shareable:
            yield (
                f"`@{shown(path)}` would have the host send that file to the model, and it is not part of the "
                "harness. Name it in backticks, without the `@`."
            )


def _is_file(path: str) -> bool:
    """Prose also has `@` before a decorator, a package's scope or a team's name."""
    is_elsewhere = path.startswith(("/", "~", "../")) or any(name[:1] == "." for name in path.split("/"))
    has_ending = file_names.is_document(path) or file_names.is_program(path) or path.endswith(_DATA)
    return is_elsewhere or has_ending or any(map(file_names.is_off_surface, path.split("/")))
